// Wires the page to the app: addresses and forms go out, and HTML and news come back.
import * as composer from "./composer.js";
import { Connection } from "./connection.js";
import { byId, isTyped, paint } from "./paint.js";
import { betweenPresses } from "./press.js";

const TOAST_MS = 5000;
const connection = new Connection((frame) => betweenPresses(() => takeFrame(frame)), showState);
/** @type {Map<string, (news: import("./connection.js").News) => void>} For each form that waits, what ends its wait. */
const waiting = new Map();
let shownPlace = "";
/** @type {number | undefined} */
let toastTimer;

/** A failure stays until the next message or a click. */
function toast(/** @type {string} */ text, isFailure = false) {
  Object.assign(byId("toast") ?? {}, { textContent: text, className: isFailure ? "failure" : "" });
  clearTimeout(toastTimer);
  if (text && !isFailure) toastTimer = setTimeout(() => toast(""), TOAST_MS);
}

/** @param {import("./connection.js").State} state */
function showState(state) {
  const lost = "Reconnecting… Your sessions go on. If this lasts, run `nibiru app` again.";
  Object.assign(byId("connection") ?? {}, { textContent: state === "lost" ? lost : "" });
  const notice = byId("unpaired");
  // No answer will come for these now.
  if (state === "lost") for (const form of document.querySelectorAll("form[aria-busy]:not([data-retry])")) form.ariaBusy = null;
  if (state === "connected") connection.go(location.hash);
  if (state === "unpaired" && notice instanceof HTMLTemplateElement) {
    byId("side")?.replaceChildren();
    byId("main")?.replaceChildren(notice.content.cloneNode(true));
  }
}

/** @param {import("./connection.js").Frame} frame */
function takeFrame({ route, paint: strokes, news }) {
  // Choosing a line or a layout keeps the place on the page.
  const [path, query] = route.split("?");
  const place = [path, ...["file", "before", "piece", "page", "task", "to"].map((name) => new URLSearchParams(query).get(name))].join();
  for (const filled of paint(strokes, place !== shownPlace)) {
    composer.restoreDrafts(filled);
    for (const wanted of filled.querySelectorAll("[data-images]")) ask("images", { piece: wanted.getAttribute("data-images") ?? "" });
  }
  if (place !== shownPlace && byId("toast")?.className) toast("");
  shownPlace = place;
  if (strokes.some(({ id }) => id === "suggestions")) composer.showSuggestions();
  const count = byId("waiting")?.textContent;
  document.title = `${count ? `(${count}) ` : ""}${byId("heading")?.textContent ?? ""} · nibiru`;
  news.forEach(takeNews);
}

/** @param {import("./connection.js").News} news */
function takeNews(news) {
  if (news.notify) {
    if (document.hasFocus() || !("Notification" in window) || Notification.permission !== "granted") return;
    return new Notification(news.notify, { tag: news.go ?? "", icon: "/icon.svg" }).addEventListener("click", () => {
      location.hash = news.go ?? "";
      window.focus();
    });
  }
  waiting.get(news.form ?? "")?.(news);
  waiting.delete(news.form ?? "");
  if (news.error || news.said) toast(news.error ?? news.said ?? "", Boolean(news.error));
  if (news.go) location.hash = news.go;
}

/** For the open conversation, and with no form on the page. */
function ask(/** @type {string} */ action, /** @type {Record<string, string>} */ fields) {
  connection.submit({ id: crypto.randomUUID(), action, fields: Object.entries({ ...fields, job: byId("scroller")?.dataset.job ?? "" }) }, false);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (!(form instanceof HTMLFormElement) || form.ariaBusy) return;
  const [id, action] = [crypto.randomUUID(), form.dataset.action ?? ""];
  const fields = [...new FormData(form, event.submitter)].map(([name, value]) => /** @type {[string, string]} */ ([name, String(value)]));
  toast("");
  if (!connection.submit({ id, action, fields }, form.hasAttribute("data-retry"))) return toast("There is no connection, so nothing was done.", true);
  if (["send", "type", "steer"].includes(action)) {
    const giveBack = composer.setAside(form);
    return void waiting.set(id, (news) => news.error && giveBack());
  }
  if (action === "set-model") composer.closeSuggestions();
  form.ariaBusy = "true";
  waiting.set(id, (news) => {
    form.ariaBusy = null;
    if (action === "start" && !news.error && !news.unfinished) composer.setAside(form);
  });
});

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof Element) || !isTyped(target)) return;
  composer.saveDraft(target);
  if (target.id !== "draft" || !(target instanceof HTMLTextAreaElement)) return;
  const text = composer.completable(target);
  if (text) ask("suggest", { text });
  else composer.closeSuggestions();
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.hasAttribute("data-go")) location.hash = target.value;
  else if (target instanceof HTMLSelectElement && target.form?.hasAttribute("data-on-change")) target.form.requestSubmit();
  else if (target instanceof HTMLInputElement && target.id === "picture") {
    composer.attach([...(target.files ?? [])], (problem) => toast(problem, true));
    target.value = "";
  }
});

document.addEventListener("paste", (event) => {
  if (event.target !== byId("draft") || !event.clipboardData?.files.length) return;
  event.preventDefault();
  composer.attach(event.clipboardData.files, (problem) => toast(problem, true));
});

document.addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLTextAreaElement && !event.isComposing && composer.useKey(event, event.target)) event.preventDefault();
  else if (event.key === "Escape") composer.closeSuggestions();
});

document.addEventListener("click", async (event) => {
  const target = event.target instanceof Element && event.target.closest("button, [role=option], #toast");
  if (!(target instanceof HTMLElement)) return;
  const { copy, theme, insert, notifications } = target.dataset;
  if (target.id === "toast") toast("");
  if (target.id === "skip") byId("heading")?.focus();
  if (insert !== undefined) composer.accept(target);
  if (theme !== undefined) localStorage.setItem("theme", (document.documentElement.className = theme));
  if (copy !== undefined) await navigator.clipboard.writeText(copy).then(() => toast("Copied."));
  if (notifications !== undefined) {
    const isOn = "Notification" in window && (await Notification.requestPermission()) === "granted";
    toast(isOn ? "Notifications are on while the app is open." : "This browser does not allow notifications for the app.", !isOn);
  }
});

// The inspect page says where its reader is, so that a reload comes back there.
window.addEventListener("message", ({ source, data }) => {
  if (source !== document.querySelector("iframe")?.contentWindow || typeof data !== "string") return;
  history.replaceState(null, "", `${location.hash.split("?")[0]}?${new URLSearchParams({ at: data })}`);
});

/** A one-time code leaves the address at once. */
function follow() {
  const [path, query] = location.hash.split("?");
  const code = new URLSearchParams(query).get("code");
  if (code) history.replaceState(null, "", path);
  connection.code ??= code;
  connection.go(location.hash);
  void connection.open();
}

window.addEventListener("hashchange", follow);
window.addEventListener("online", () => connection.check());
document.addEventListener("visibilitychange", () => document.hidden || connection.check());
document.documentElement.className = localStorage.getItem("theme") ?? "";
follow();
