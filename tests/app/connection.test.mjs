// Several clients at once, and an app that goes away.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { BYPASS, bash, launch } from "../page/scene.mjs";
import { Stage, go, held, press, see, send, until } from "./stage.mjs";

const browser = await launch();
after(() => browser.close());

const count = (text, part) => text.split(part).length - 1;

test("a terminal and a browser show and steer one session", async (context) => {
  const stage = await Stage.start(context);
  const screen = () => stage.tmux("capture-pane", "-p", "-S", "-200");
  stage.scene.steps.push({ text: "Heard the terminal." }, bash("touch approved"), { text: "Heard the browser." });
    stage.tmux("new-session", "-d", "-x", "100", "-y", "30", process.env.NIBIRU, "--permission-mode=default", "From the terminal");
  await until(() => screen().includes("trust") && screen().includes("❯"));
  stage.tmux("send-keys", "Enter");
  await until(() => screen().includes("Heard the terminal."));
  const page = await stage.open(browser);
  await page.locator("main a.title").click();
  await see(page, "Heard the terminal.");
  await send(page, "From the browser");
  await until(() => screen().includes("From the browser") && screen().includes("touch approved"));
  await page.locator("form.question button.primary").click();
  await until(() => screen().includes("Heard the browser."));
  assert.equal(stage.read("approved"), "");
  assert.deepEqual(stage.troubles, []);
});

test("a restart of the app stops no session, and what was sent meanwhile arrives", async (context) => {
  const stage = await Stage.start(context);
  const slow = held({ text: "Finished while the app was away." });
  const id = await stage.background("Take your time", [slow.step], BYPASS);
  const page = await stage.open(browser);
  await see(page, "Take your time");
  await go(page, `/s/${id}`);
  await page.locator(".working").waitFor();
  await stage.kill();
  await see(page, "Reconnecting");
  slow.release();
  await stage.scene.run("wait", id);
  stage.scene.steps.push({ text: "Got it once." });
  await send(page, "Sent in the dark");
  await stage.serve();
  await see(page, "Got it once.");
  assert.equal(count(await page.locator("#log").innerText(), "Finished while the app was away."), 1);
  assert.equal(count(stage.scene.last, "Sent in the dark"), 1);
  assert.equal(await page.locator("#connection").innerText(), "");
});

test("a send whose answer was lost is sent again, and runs once", async (context) => {
  const stage = await Stage.start(context);
  const id = await stage.finished("Begin", [], BYPASS);
  const page = await stage.open(browser);
  await see(page, "Begin");
  let [sends, isMuted] = [0, false];
  await page.routeWebSocket(/socket/, (near) => {
    const far = near.connectToServer();
    near.onMessage((message) => {
      if (message.includes("Count me")) isMuted = ++sends === 1;
      far.send(message);
    });
    far.onMessage((message) => (isMuted && message.includes('"form"') ? ((isMuted = false), near.close()) : near.send(message)));
  });
  await go(page, `/s/${id}`);
  await page.reload();
  await send(page, "Count me");
  await until(() => sends === 2);
  await send(page, "The last word");
  await until(() => stage.scene.last.includes("The last word"));
  assert.equal(count(stage.scene.last, "Count me"), 1);
});

test("a session that has stopped says so, and goes on when asked", async (context) => {
  const stage = await Stage.start(context);
  const id = await stage.finished("Begin", [{ text: "The first answer." }], BYPASS);
  const page = await stage.open(browser);
  await see(page, "Begin");
  await go(page, `/s/${id}`);
  await see(page, "The first answer.");
  await stage.scene.run("stop", id);
  await press(page, "Resume it");
  await see(page, "The first answer.");
  await go(page, "/s/nothing");
  await see(page, "That session has ended");
});

test("the keyboard alone starts a session and talks to it", async (context) => {
  const stage = await Stage.start(context);
  const page = await stage.open(browser);
  await see(page, "No sessions yet");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator("#first-prompt:focus").waitFor();
  await page.keyboard.type("By keys");
  await page.keyboard.press("Control+Enter");
  await page.locator("#trust button:focus").waitFor();
  await page.keyboard.press("Enter");
  await page.locator("#draft:focus").waitFor();
  await page.keyboard.type("More keys\n");
  await until(() => stage.scene.last?.includes("More keys"));
  assert.match(stage.scene.last, /By keys/);
});

test("a click counts though the page changes while the button is down", async (context) => {
  const stage = await Stage.start(context);
  const page = await stage.open(browser);
  await see(page, "No sessions yet");
  await page.evaluate(() => addEventListener("pointerdown", () => (window.pressed = document.querySelector("#side a:hover"))));
  await page.locator("#side").getByRole("link", { name: "Providers" }).hover();
  // No release may come by itself.
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.mouse.down();
  await stage.finished("Meanwhile", []);
  assert.ok(await page.evaluate(() => window.pressed.isConnected));
  await page.mouse.up();
  await page.clock.resume();
  await page.getByRole("heading", { name: "Providers" }).waitFor();
  await page.locator("#side").getByText("Meanwhile").waitFor();
});
