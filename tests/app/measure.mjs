// The figures of docs/reference/app.md. Run by `.ci/app NIBIRU --measure`.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BYPASS, bash, call, launch } from "../page/scene.mjs";
import { Stage, go, see, tab } from "./stage.mjs";

const field = (process, file, name) => Number(readFileSync(`/proc/${process}/${file}`, "utf8").match(new RegExp(`^${name}:\\s*(\\d+)`, "m"))[1]);
const megabytes = (kilobytes) => `${(kilobytes / 1024).toFixed(1)} MB`;
const runTime = (process) => Number(readFileSync(`/proc/${process}/schedstat`, "utf8").split(" ")[0]);

/** The median of five. */
async function timed(before, work) {
  const all = [];
  for (let round = 0; round < 5; round++) {
    await before();
    const started = performance.now();
    await work();
    all.push(performance.now() - started);
  }
  return `${Math.round(all.sort((a, b) => a - b)[2])} ms`;
}

const [browser, stage, row] = [await launch(), await Stage.start(), {}];
const page = await stage.open(browser);
const leave = () => go(page, "/").then(() => page.locator("ul.rows").first().waitFor());
const shown = (text) => page.waitForFunction((wanted) => document.getElementById("scroller")?.textContent.includes(wanted), text, { polling: "raf" });
await see(page, "No sessions yet");

for (let number = 0; number < 10; number++) {
  await go(page, `/s/${await stage.finished(`Job ${number}`, [bash("echo '# note' >> cart.py"), { text: "```python\ntotal([1])\n```" }], BYPASS)}`);
  await page.locator(".closing").waitFor();
}
await sleep(2000);
const before = runTime(stage.app.pid);
await sleep(10_000);
row["CPU in 10 idle seconds"] = `${((runTime(stage.app.pid) - before) / 1e6).toFixed(1)} ms`;
row["the app's resident memory, ten sessions"] = megabytes(field(stage.app.pid, "status", "VmRSS"));
const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
const shareOf = (processes) => megabytes(processes.reduce((sum, { id }) => sum + field(id, "smaps_rollup", "Pss"), 0));
row["Chromium's proportional memory: the tab, all"] = `${shareOf(processInfo.filter(({ type }) => type === "renderer"))}, ${shareOf(processInfo)}`;

const steps = Array.from({ length: 2000 }, (_, step) => call("Grep", { pattern: `total|word${step}` }, `Step ${step}.`));
const long = await stage.finished("Go on and on", [...steps, { text: "The very end." }], BYPASS);
row["opening 2,000 steps"] = await timed(leave, () => go(page, `/s/${long}`).then(() => shown("The very end.")));

const loud = await stage.finished("Print a lot", [bash("seq 1400000"), { text: "That was 10 MB." }], BYPASS);
row["opening 10 MB of output"] = await timed(leave, () => go(page, `/s/${loud}`).then(() => shown("That was 10 MB.")));
const whole = await page.getByRole("link", { name: "All output" }).getAttribute("href");
row["a page of all of it"] = await timed(() => tab(page, "Context").then(() => shown("Largest")), () => go(page, whole).then(() => shown("Page 1 of")));

console.table(row);
await stage.end();
await browser.close();
