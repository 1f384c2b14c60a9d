// The page of `nibiru inspect --html`, as a person meets it. Run by `.ci/app`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { BYPASS, Scene, bash, call, launch, open } from "./scene.mjs";

const markup = (name) => `</script><!--<script><img src="${name}.png" onerror="alert(1)"><i id="${name}">&amp;`;
const FILE = '<img src=file.png onerror=alert(1)> "\u202e.txt';
const SECRETS = [`ghp_${"a1B2".repeat(9)}`, "hunter2-of-the-db", "a-key-without-a-shape"];

let scene, browser, path;

before(async () => {
  [scene, browser] = await Promise.all([Scene.start(), launch()]);
  const hook = [{ hooks: [{ type: "command", command: `true '${markup("hook")}'` }] }];
  scene.write("../.claude/settings.json", JSON.stringify({ hooks: { PreToolUse: hook }, permissions: { deny: ["Bash(rm *)"] } }));
  scene.write("output", `${markup("output")}\n${SECRETS[0]}\nDB_PASSWORD=${SECRETS[1]}\n`);
  await scene.ask(markup("prompt"), [
    bash("cat output", markup("answer")),
    call("Write", { file_path: FILE, content: `${markup("diff")}\n${SECRETS[0]}\n` }),
    call("Agent", { subagent_type: "Explore", description: "look", prompt: markup("task") }),
    bash("echo quince-$((6*7))"),
    { text: "Found it." },
    bash("rm output"),
  ], BYPASS);
  await scene.ask("/compact", [], "-c");
  await scene.ask(`Use ${SECRETS[2]}`, [], "-c");
  scene.env.OPENAI_API_KEY = SECRETS[2];
  path = await scene.page();
});

after(async () => {
  await browser?.close();
  scene?.stop();
});

/** Whatever a test does, the page raises no error or dialog and asks for nothing. */
function onPage(name, check, options) {
  test(name, async () => {
    const { page, troubles } = await open(browser, path, options);
    await check(page);
    assert.deepEqual(troubles, []);
    await page.context().close();
  });
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** All the text of every tab of every step, unfolded. */
async function readAll(page, onEach = () => {}) {
  let text = "";
  const steps = Number(await page.getByRole("option").first().getAttribute("aria-setsize"));
  await press(page, "Home");
  for (let step = 0; step < steps; step++) {
    for (const tab of "123") {
      await press(page, tab);
      text += await page.evaluate(async () => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        while (document.querySelector("details:not(:has(> pre))")) await new Promise((done) => setTimeout(done));
        return document.body.innerText;
      });
      await onEach();
    }
    await press(page, "j");
  }
  return text;
}

onPage("markup in prompts, answers, file names, diffs, hooks and output stays text", async (page) => {
  const text = await readAll(page, async () => assert.equal(await page.locator("body :is(img, i), script:not(body > script)").count(), 0));
  for (const name of ["prompt", "answer", "output", "diff", "hook", "task"]) assert.ok(text.includes(markup(name)), name);
  assert.ok(text.includes(FILE.replace("\u202e", "\\u{202e}")));
  assert.equal(await page.locator("h1").textContent(), markup("prompt"));
});

onPage("secrets are masked in the file itself, unless the user asks", async (page) => {
  const [masked, shown] = [path, await scene.page("--show-secrets")].map((path) => readFileSync(path, "utf8"));
  for (const secret of SECRETS) assert.deepEqual([masked.includes(secret), shown.includes(secret)], [false, true], secret);
  await press(page, "3");
  assert.match(await page.locator("#panel").innerText(), /\[masked\]\nDB_PASSWORD=\[masked\]/);
});

onPage("the keyboard alone reaches each step, tab, fold and search", async (page) => {
  const [step, panel] = [() => page.locator("#step").innerText(), () => page.locator("#panel").innerText()];
  assert.equal(await step(), "Request 1");
  await press(page, "Tab", "Tab", "Tab");
  assert.equal(await page.evaluate(() => document.activeElement.id), "list");
  await press(page, "ArrowDown", "ArrowRight", "ArrowRight");
  assert.equal(await step(), "Request 2");
  assert.match(await panel(), /PreToolUse[^]*allowed[^]*created/);

  await press(page, "2", "Tab", "Tab", "Tab", "Enter");
  await page.locator("details[open] pre").waitFor();
  assert.match(await page.locator("details[open] summary").innerText(), /system\s+prompt/);

  await press(page, "m");
  assert.match(await panel(), /Cache miss: the conversation was compacted/);
  await press(page, "/");
  await page.keyboard.type("QUINCE-42");
  assert.deepEqual([await page.locator("#found").innerText(), await page.getByRole("option").count()], ["1 of 2 steps", 2]);
    assert.deepEqual([await step(), await page.locator("#panel mark").innerText()], ["Explore: Request 1", "quince-42"]);
  await press(page, "Escape", "j", "j");
  assert.match(await panel(), /denied[^]*Bash\(rm \*\)[^]*settings\.json/);
});

onPage("subagents are lanes, compactions are marked, and a click on a chart chooses a step", async (page) => {
  assert.equal(await page.locator("#timeline .lane").count(), 2);
  assert.match(await page.locator("#timeline svg").textContent(), /main.*Explore/);
  assert.equal((await page.locator("#context .break").getAttribute("d")).match(/M/g).length, 1);
  assert.ok((await page.locator("#context svg .fill").count()) >= 6);
  for (const [chart, share, step] of [["cost", 0.98, "Request 6"], ["cache", 0.2, "Request 1"]]) {
    const picture = page.locator(`#${chart} svg`);
    await picture.click({ position: { x: (await picture.boundingBox()).width * share, y: 50 } });
    assert.equal(await page.locator("#step").innerText(), step);
  }
  const lane = await page.locator("#timeline .lane").last().boundingBox();
  await page.mouse.click(lane.x + 5, lane.y + lane.height / 2);
  assert.equal(await page.locator("#step").innerText(), "Explore: Request 1");
});

/** The brightness of the page, and the least contrast, by WCAG's formula, of any text with what is behind it. */
function colours() {
  const luminance = (colour) => {
    const linear = colour.match(/[\d.]+/g).slice(0, 3).map((it) => (it <= 10 ? it / 3294 : ((it / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgb(") ? luminance(colour) : behind(element.parentElement);
  };
  const contrasts = [...document.querySelectorAll("body *")].map((element) => {
    const [darker, lighter] = [luminance(getComputedStyle(element).color), behind(element)].sort((a, b) => a - b);
    return (lighter + 0.05) / (darker + 0.05);
  });
  return { isLight: behind(document.body) > 0.5, isLegible: Math.min(...contrasts) >= 4.5 };
}

for (const colorScheme of ["light", "dark"]) {
  onPage(`it follows a ${colorScheme} system, and a key switches it`, async (page) => {
    await press(page, "j", "3");
    assert.deepEqual(await page.evaluate(colours), { isLight: colorScheme === "light", isLegible: true });
    await press(page, "t");
    assert.deepEqual(await page.evaluate(colours), { isLight: colorScheme === "dark", isLegible: true });
  }, { colorScheme });
}

onPage("search goes from match to match across tabs and steps, and a reload keeps the place", async (page) => {
  await page.getByRole("searchbox").fill("quince");
  const places = [];
  do {
    places.push(`${await page.locator("#step").innerText()} ${await page.getByRole("tab", { selected: true }).innerText()} ${await page.locator("#found").innerText()}`);
    assert.equal(await page.locator("mark.current").count(), 1);
    await page.getByRole("button", { name: "Next match" }).click();
  } while (!places.at(-1).includes("2 of 2"));
  assert.match(places.join(), /Request 1 Answer 1 of 2 steps · 1\/\d.*Request 2 Diff 2 of 2 steps/);
  await page.getByRole("tab", { name: "Answer" }).click();
  const step = await page.locator("#step").innerText();
  await page.reload();
  assert.deepEqual([await page.locator("#step").innerText(), await page.getByRole("tab", { selected: true }).innerText()], [step, "Answer"]);
});

onPage("a row's flag is about the call that it names, and the running cost has its own axis", async (page) => {
  assert.match(await page.getByRole("option").filter({ hasText: "refused" }).innerText(), /rm output/);
  assert.equal(await page.locator("#cost text.axis").count(), 3);
});

onPage("it fits a narrow window, where a tap leads to the step and no file's name is cut", async (page) => {
  await page.getByRole("option").nth(1).click();
  await page.getByRole("tab", { name: "Answer" }).click();
  assert.ok((await page.locator("#detail").boundingBox()).y < 200);
  assert.ok(await page.locator("summary code").evaluate((name) => name.scrollWidth <= name.clientWidth));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420);
}, { viewport: { width: 420, height: 800 } });
