// Times `nibiru inspect` and its page on real sessions of 500 and 2,000 steps. Run by `.ci/app NIBIRU --measure`.

import { statSync } from "node:fs";

import { BYPASS, Scene, call, launch, open } from "./scene.mjs";

const median = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];

async function milliseconds(work, times = 5) {
  const all = [];
  for (let round = 0; round < times; round++) all.push(await work(round));
  return `${Math.round(median(all))} ms`;
}

/** In the page: from an event to the frame after it. */
async function react({ key, query }) {
  const started = performance.now();
  if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  else Object.assign(document.getElementById("search"), { value: query }).dispatchEvent(new Event("input"));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - started;
}

async function measure(steps, browser) {
  const scene = await Scene.start({ CLAUDE_CODE_MAX_CONTEXT_TOKENS: "100000" });
  const read = (_, step) => {
    scene.write(`file-${step}`, Array.from({ length: 40 }, (_, line) => `line ${line} of file ${step}, and a few more words to fill it\n`).join(""));
    return call("Read", { file_path: `file-${step}` }, `Reading file ${step}.`);
  };
  await scene.ask("Read them all", Array.from({ length: steps - 1 }, read), BYPASS);
  const command = (...args) => milliseconds(async () => {
    const started = performance.now();
    await scene.run("inspect", ...args);
    return performance.now() - started;
  });
  const path = await scene.page();
  const row = {
    listing: await command(),
    "--request, the last": await command("--request", `${steps}`),
    "--find": await command("--find", `of file ${steps - 2},`),
    "--html": await command("--html"),
    "page size": `${(statSync(path).size / 1e6).toFixed(1)} MB`,
    "open the page": await milliseconds(async () => {
      const { page } = await open(browser, path);
      const drawn = await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));
      await page.context().close();
      return drawn;
    }),
  };
  const { page, troubles } = await open(browser, path);
  await page.evaluate(react, { key: "End" });
  row["go to the next step"] = await milliseconds(() => page.evaluate(react, { key: "k" }), 21);
  await page.evaluate(react, { key: "2" });
  row["the same, showing its request"] = await milliseconds(() => page.evaluate(react, { key: "k" }), 21);
  await page.screenshot({ path: `target/page/${steps}-steps.png` });
  row.search = await milliseconds((round) => page.evaluate(react, { query: `line 39 of file ${400 + round},` }));
  scene.stop();
  if (troubles.length) throw new Error(troubles.join("\n"));
  return row;
}

const [browser, table] = [await launch(), {}];
for (const steps of [500, 2000]) {
  for (const [name, figure] of Object.entries(await measure(steps, browser))) (table[name] ??= {})[`${steps} steps`] = figure;
}
console.table(table);
await browser.close();
