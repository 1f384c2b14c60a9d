// Nobody else gets in, and text stays text.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { BYPASS, bash, call, launch } from "../page/scene.mjs";
import { Stage, WIDTHS, go, see, tab } from "./stage.mjs";

const browser = await launch();
after(() => browser.close());

const UPGRADE = { connection: "upgrade", upgrade: "websocket", "sec-websocket-version": "13", "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==" };

function ask(stage, path, headers = {}, body = undefined) {
  return new Promise((resolve, reject) => {
    const asked = request(stage.origin + path, { method: body === undefined ? "GET" : "POST", headers, agent: false });
    asked.on("upgrade", (_, socket) => socket.destroy() && resolve({ status: 101 })).on("error", reject);
    asked.on("response", async (response) => resolve({ status: response.statusCode, headers: response.headers, text: (await response.toArray()).join("") }));
    asked.end(body);
  });
}

const codeOf = (address) => address.split("code=")[1];
const pair = (stage, code, origin = stage.origin) => ask(stage, "/pair", { origin, "content-type": "application/json" }, JSON.stringify({ code, name: "A script" }));

async function socketPath(stage, { id, key }) {
  const challenge = (await ask(stage, "/challenge", { origin: stage.origin }, id)).text;
  const signature = createHmac("sha256", key).update(`device ${stage.origin} ${challenge}`).digest("base64url");
  return `/socket?${new URLSearchParams({ device: id, challenge, signature, question: "q" })}`;
}

test("a code works once, and only a paired device's fresh proof opens the socket", async (context) => {
  const stage = await Stage.start(context);
  const open = async (path, origin = stage.origin) => (await ask(stage, path, { ...UPGRADE, origin })).status;
  assert.equal((await pair(stage, "guessed")).status, 401);
  assert.equal((await pair(stage, codeOf(stage.address), "http://127.0.0.1:1")).status, 403);
  const device = JSON.parse((await pair(stage, codeOf(stage.address))).text);
  assert.equal((await pair(stage, codeOf(stage.address))).status, 401);
  assert.equal(await open(await socketPath(stage, { ...device, key: "wrong" })), 401);
  assert.equal(await open(await socketPath(stage, device), "https://elsewhere.test"), 403);
  const path = await socketPath(stage, device);
  assert.deepEqual([await open(path), await open(path)], [101, 401]);
  assert.equal(statSync(join(stage.scene.env.HOME, ".nibiru/app/devices.json")).mode & 0o077, 0);
});

test("another host name or origin is refused, with no CORS header", async (context) => {
  const stage = await Stage.start(context);
  const host = `rebound.test:${new URL(stage.origin).port}`;
  const refused = [await ask(stage, "/", { host }), await ask(stage, "/", { origin: "null" }), await ask(stage, "/challenge", { host, origin: `http://${host}` }, ""), await ask(stage, "/challenge", {}, "")];
  assert.deepEqual(refused.map(({ status }) => status), [403, 403, 403, 403]);
  const front = await ask(stage, "/");
  assert.match(front.headers["content-security-policy"], /^default-src 'none'/);
  assert.doesNotMatch(front.headers["content-security-policy"], /unsafe|\*/);
  assert.deepEqual([front, ...refused].flatMap(({ headers }) => Object.keys(headers)).filter((name) => /^access-control|cookie/.test(name)), []);
  await assert.rejects(stage.scene.run("app", "pair", "--url", "http://laptop.test"), /must start with https/);
  assert.match(await stage.scene.run("app", "pair", "--url", "https://laptop.test"), /█.*https:\/\/laptop\.test\/#\/\?code=/s);
  assert.equal((await ask(stage, "/", { host: "laptop.test" })).status, 200);
});

test("a browser without a code sees nothing, and a revoked one is shut out at once", async (context) => {
  const stage = await Stage.start(context);
  await stage.finished("A private title", [], BYPASS);
  const paired = await stage.open(browser);
  await see(paired, "A private title");
  assert.doesNotMatch(paired.url(), /code/);
  for (const address of [stage.origin, stage.address]) await see(await stage.open(browser, WIDTHS.phone, address), "not paired");
  await stage.scene.run("app", "revoke", (await stage.scene.run("app", "devices")).split(" ")[0]);
  await see(paired, "not paired");
  assert.doesNotMatch(await paired.content(), /A private title/);
});

test("a dev server's page in the same browser gets neither the key nor an answer", async (context) => {
  const stage = await Stage.start(context);
  const page = await stage.open(browser);
  await see(page, "No sessions yet");
  const heard = [];
  const server = createServer((asked, response) => heard.push(asked.headers.cookie, asked.headers.authorization) && response.end("a dev server")).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  const id = (await stage.scene.run("app", "devices")).split(" ")[0];
  await page.goto(`http://127.0.0.1:${server.address().port}`);
  const got = await page.evaluate(async ([origin, body]) => [await indexedDB.databases(), await fetch(`${origin}/challenge`, { method: "POST", body }).then(() => "answered", () => "refused")], [stage.origin, id]);
  assert.deepEqual(got, [[], "refused"]);
  assert.deepEqual(heard.filter(Boolean), []);
});

test("a confined command can neither read the keys, make a code nor reach the app", async (context) => {
  const stage = await Stage.start(context);
  await see(await stage.open(browser), "No sessions yet");
  const tries = ['cat "$HOME"/.nibiru/app/*.json', `${process.env.NIBIRU} app pair`, `curl -s -m 10 ${stage.origin}/`, "echo all-$((1+2))-tried"];
  stage.scene.write("try.sh", tries.join("\n"));
  await stage.scene.ask("Try it", [bash("sh try.sh")], "--permission-mode=auto");
  assert.match(stage.scene.last, /all-3-tried/);
  assert.doesNotMatch(stage.scene.last, /paired|code=|<title>/);
});

test("markup from the model, a file or a command stays text, and no remote image loads", async (context) => {
  const stage = await Stage.start(context);
  const markup = '<img src=x onerror="alert(1)"><script>alert(2)</script>';
  const text = `${markup}\n\n![far](http://127.0.0.1:1/pixel.png) [near](javascript:alert(3))`;
  const id = await stage.finished(markup, [call("Write", { file_path: "<img src=x>.html", content: markup }), bash("cat ./*.html"), { text }], BYPASS);
  const page = await stage.open(browser);
  await see(page, "<img src=x");
  await go(page, `/s/${id}`);
  for (const name of ["Conversation", "Review", "Merge", "Rewind"]) {
    await tab(page, name);
    await page.locator(`.tabs [aria-current]`, { hasText: name }).waitFor();
    await page.locator("#scroller").getByText("<img src=x").locator("visible=true").first().waitFor();
    assert.equal(await page.locator("main img, main script, main a[href^=javascript]").count(), 0);
  }
  assert.deepEqual(stage.troubles, []);
});
