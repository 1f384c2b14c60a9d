// The real `nibiru app` over a git repository and a scripted model, and a browser that is paired with it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Scene } from "../page/scene.mjs";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export const WIDTHS = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true },
};

export const CART = ["def total(items):", "    return sum(items)", ...Array(12).fill("# filler"), "def tax(amount):", "    return amount * 0.2", ""].join("\n");

export class Stage {
  /** Script errors, dialogs, and requests that leave the app. */
  troubles = [];

  static async start(test, variables) {
    const stage = new Stage();
    stage.scene = await Scene.start(variables);
    test?.after(() => stage.end());
    stage.scene.write("cart.py", CART);
    stage.scene.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    stage.git("init", "-qb", "main");
    stage.commit();
    await stage.serve();
    return stage;
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.scene.project, env: this.scene.env, encoding: "utf8" });
  }

  commit() {
    this.git("add", "-A");
    this.git("commit", "-qm", "Add the cart");
  }

  read(path) {
    return readFileSync(join(this.scene.project, path), "utf8");
  }

  async serve() {
    this.app = spawn(process.env.NIBIRU, ["app", "--no-open"], { cwd: this.scene.project, env: this.scene.env, stdio: ["ignore", "pipe", "inherit"] });
    [this.address] = await once(createInterface(this.app.stdout), "line");
    this.origin = new URL(this.address).origin;
  }

  async kill() {
    if (this.app.kill("SIGKILL")) await once(this.app, "exit");
  }

  /** Another address with a code. */
  async invite() {
    return (await this.scene.run("app", "--no-open")).split("\n")[0];
  }

  async open(browser, options = WIDTHS.desktop, address = this.address) {
    const context = await browser.newContext(options);
    (this.contexts ??= []).push(context);
    const page = await context.newPage();
    page.setDefaultTimeout(30_000);
    page.on("pageerror", (error) => this.troubles.push(error.stack));
    page.on("console", (message) => message.text().includes("Content Security") && this.troubles.push(message.text()));
    page.on("dialog", (dialog) => this.troubles.push("dialog") && dialog.dismiss());
    page.on("request", (request) => request.url().startsWith(this.origin) || this.troubles.push(request.url()));
    await page.goto(address);
    return page;
  }

  /** Starts a background session from the command line, and gives its id. */
  async background(prompt, steps, ...flags) {
    this.scene.steps.push(...steps);
    return (await this.scene.run("--bg", prompt, ...flags)).match(/\b[0-9a-f]{8}\b/)[0];
  }

  async finished(prompt, steps, ...flags) {
    const id = await this.background(prompt, steps, ...flags);
    await this.scene.run("wait", id);
    return id;
  }

  async jobs() {
    return JSON.parse(await this.scene.run("agents", "--json", "--all"));
  }

  tmux(...args) {
    this.hasTmux = true;
    return execFileSync("tmux", ["-S", join(this.scene.root, "tmux"), ...args], { cwd: this.scene.project, env: { ...this.scene.env, LANG: "C.UTF-8" }, encoding: "utf8" });
  }

  async end() {
    await Promise.all((this.contexts ?? []).map((context) => context.close()));
    await this.kill();
    if (this.hasTmux) this.tmux("kill-server");
    // A session may end by itself meanwhile.
    for (const job of await this.jobs()) await this.scene.run("stop", job.id).catch(() => {});
    this.scene.stop();
  }
}

export async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    if (tries > 600) throw new Error(`never came true: ${condition}`);
    await sleep(50);
  }
}

/** A step that the model holds back until `release` is called. */
export function held(step) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  return { step: () => released.then(() => step), release };
}

export const go = (page, route) => page.evaluate((hash) => void (location.hash = hash), route);
export const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
export const see = (page, text) => page.locator("main, #messages").getByText(text).locator("visible=true").first().waitFor();
export const tab = (page, name) => page.getByRole("navigation", { name: "This session" }).getByRole("link", { name }).click();

export async function send(page, text) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await press(page, "Send");
}

/** What axe finds on the page as it stands, and whether the page is wider than the window. */
export async function barriers(page) {
  await page.evaluate(AXE);
  return page.evaluate(async () => {
    const { violations } = await globalThis.axe.run({ exclude: ["iframe"] }, { iframes: false });
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${location.hash} ${id}: ${node.html.slice(0, 100)} ${node.any[0]?.message ?? ""}`));
    const wide = [document.documentElement, document.getElementById("scroller")].some((it) => it && it.scrollWidth > it.clientWidth);
    return wide ? [...found, `${location.hash} scrolls sideways`] : found;
  });
}
