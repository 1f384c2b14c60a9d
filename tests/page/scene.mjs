// A throw-away project, a scripted model on loopback, the real nibiru, and Chromium. `.ci/app` sets the variables.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

const { chromium } = createRequire(import.meta.url)("playwright-core");

export const BYPASS = "--dangerously-skip-permissions";
export const call = (name, input, text) => ({ name, input, text });
export const bash = (command, text) => call("Bash", { command }, text);

/** Plays `steps` on the Messages wire, then says "done". Its cache serves whatever a request shares with the last. */
export class Scene {
  steps = [];
  /** How long a reply takes. */
  pause = () => 0;
  #cached = new Map();
  #replies = 0;

  static async start(variables = {}) {
    const scene = new Scene();
    scene.root = realpathSync(mkdtempSync(join(tmpdir(), "nibiru-page-")));
    scene.project = join(scene.root, "home/shop");
    mkdirSync(scene.project, { recursive: true });
    scene.server = createServer((request, response) => scene.#answer(request, response)).listen(0, "127.0.0.1");
    await once(scene.server, "listening");
    const url = `http://127.0.0.1:${scene.server.address().port}`;
    scene.env = { PATH: process.env.PATH, HOME: dirname(scene.project), ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "key-of-the-scene", ...variables };
    return scene;
  }

  /** The next step. A function among them may wait, or look at the request. */
  next(body) {
    this.last = body;
    const step = this.steps.shift();
    return typeof step === "function" ? step(body) : step;
  }

  write(path, text, mode) {
    mkdirSync(dirname(join(this.project, path)), { recursive: true });
    writeFileSync(join(this.project, path), text, { mode });
  }

  async run(...args) {
    const running = promisify(execFile)(process.env.NIBIRU, args, { cwd: this.project, env: this.env, maxBuffer: 1 << 30 });
    running.child.stdin.end();
    return (await running).stdout;
  }

  ask(prompt, steps, ...flags) {
    this.steps = [...steps];
    return this.run("-p", prompt, ...flags);
  }

  /** Writes the page, and returns its path. */
  async page(...flags) {
    return JSON.parse(await this.run("inspect", "--html", "--json", "-o", join(this.root, `page${flags.join("")}.html`), ...flags)).path;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
    rmSync(this.root, { recursive: true, force: true });
  }

  async #answer(request, response) {
    const body = Buffer.concat(await request.toArray()).toString();
    if (request.method !== "POST") return response.writeHead(404).end();
    const { model, system, tools, messages } = JSON.parse(body);
    const step = (tools?.length ? await this.next(body) : { text: "The work so far, in short." }) ?? { text: "done" };
    const id = ++this.#replies;
    const blocks = [
      step.text && [{ type: "text", text: "" }, { type: "text_delta", text: step.text }],
      step.name && [{ type: "tool_use", id: `toolu_${id}`, name: step.name, input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(step.input) }],
    ].filter(Boolean);
    const events = [
      { type: "message_start", message: { id: `msg_${id}`, model, role: "assistant", content: [], usage: this.#count({ model, system, tools }, messages) } },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: step.name ? "tool_use" : "end_turn" }, usage: { output_tokens: 20 + (JSON.stringify(step).length >> 2) } },
      { type: "message_stop" },
    ];
    await sleep(this.pause(id));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  }

  #count(frame, messages) {
    const unmarked = (value) => JSON.stringify(value).replaceAll(',"cache_control":{"type":"ephemeral"}', "");
    const parts = [frame, ...messages.flatMap((message) => message.content)].map(unmarked);
    const earlier = this.#cached.get(parts[0]) ?? [];
    this.#cached.set(parts[0], parts);
    const shared = parts.findIndex((part, index) => part !== earlier[index]);
    const size = (parts) => parts.reduce((total, part) => total + part.length, 0) >> 2;
    const read = size(shared < 0 ? parts : parts.slice(0, shared));
    return { input_tokens: 3, cache_read_input_tokens: read, cache_creation_input_tokens: size(parts) - read };
  }
}

export function launch() {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath: process.env.CHROMIUM, args });
}

/** `troubles` collects each error, dialog and attempt at a request. */
export async function open(browser, path, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, offline: true, ...options });
  const [page, url, troubles] = [await context.newPage(), pathToFileURL(path).href, []];
  page.on("request", (request) => request.url().split("#")[0] !== url && troubles.push(`request for ${request.url()}`));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(error.stack));
  page.on("dialog", (dialog) => troubles.push("dialog") && dialog.dismiss());
  await page.goto(url);
  return { page, troubles };
}
