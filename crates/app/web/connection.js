// The socket to the app. It comes back by itself, and then sends again what must not be lost.
import { admission } from "./access.js";

/** @typedef {{ id: string, html: string, parent?: string }} Stroke */
/** @typedef {{ form?: string, said?: string, error?: string, go?: string | null, unfinished?: boolean, notify?: string }} News */
/** @typedef {{ route: string, paint: Stroke[], news: News[] }} Frame */
/** @typedef {{ id: string, action: string, fields: [string, string][] }} Form */
/** @typedef {"connected" | "lost" | "unpaired"} State */

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS, PING_PATIENCE_MS] = [250, 5000, 8000];

export class Connection {
  /** @type {WebSocket | undefined} */
  #socket;
  #isOpening = false;
  #pause = FIRST_PAUSE_MS;
  /** @type {number | undefined} */
  #timer;
  /** @type {Form[]} The app takes each of these once, however often it comes. */
  #unanswered = JSON.parse(sessionStorage.getItem("unanswered") ?? "[]");
  /** @type {string | null} */
  code = null;

  /**
   * @param {(frame: Frame) => void} onFrame
   * @param {(state: State) => void} onState
   */
  constructor(onFrame, onState) {
    this.onFrame = onFrame;
    this.onState = onState;
  }

  async open() {
    if (this.#socket || this.#isOpening) return;
    clearTimeout(this.#timer);
    this.#isOpening = true;
    try {
      const admitted = await admission(this.code);
      this.code = null;
      if (admitted) return this.#listen(new WebSocket(admitted.url), admitted.greeting);
      this.#isOpening = false;
      this.onState("unpaired");
    } catch {
      this.#lose();
    }
  }

  /** A phone that wakes may hold a socket that leads nowhere. */
  check() {
    const socket = this.#socket;
    if (!socket) return void this.open();
    this.#send("ping");
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#lose();
      socket.close();
    }, PING_PATIENCE_MS);
  }

  /** @param {string} route */
  go(route) {
    this.#send({ go: route });
  }

  /**
   * Gives whether it is on its way, or will be.
   * @param {Form} form
   * @param {boolean} isKept
   */
  submit(form, isKept) {
    if (isKept) this.#keep([...this.#unanswered, form]);
    return this.#send({ form }) || isKept;
  }

  /** @param {Form[]} forms */
  #keep(forms) {
    this.#unanswered = forms;
    try {
      sessionStorage.setItem("unanswered", JSON.stringify(forms));
    } catch {
      // Large pictures do not fit. They still outlast a lost connection, though not a reload.
      sessionStorage.removeItem("unanswered");
    }
  }

  /** @param {unknown} message */
  #send(message) {
    this.#socket?.send(JSON.stringify(message));
    return Boolean(this.#socket);
  }

  /**
   * @param {WebSocket} socket
   * @param {string} greeting
   */
  #listen(socket, greeting) {
    let isKnown = false;
    socket.addEventListener("close", () => (!isKnown || this.#socket === socket) && this.#lose());
    socket.addEventListener("message", ({ data }) => {
      clearTimeout(this.#timer);
      if (isKnown) return this.#take(JSON.parse(data));
      if (data !== greeting) return socket.close();
      [isKnown, this.#isOpening, this.#socket, this.#pause] = [true, false, socket, FIRST_PAUSE_MS];
      this.onState("connected");
      for (const form of this.#unanswered) this.#send({ form });
    });
  }

  /** @param {Frame} frame */
  #take(frame) {
    const left = this.#unanswered.filter((form) => frame.news.every((news) => news.form !== form.id));
    if (left.length < this.#unanswered.length) this.#keep(left);
    this.onFrame(frame);
  }

  #lose() {
    [this.#socket, this.#isOpening] = [undefined, false];
    this.onState("lost");
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.open(), this.#pause);
    this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE_MS);
  }
}
