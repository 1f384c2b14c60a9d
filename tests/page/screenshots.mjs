// Draws the page of a scripted session in light and dark, for docs/reference/inspect.md. Run by `.ci/app NIBIRU --screenshots`.

import { readFileSync, writeFileSync } from "node:fs";

import { Scene, bash, call, launch, open } from "./scene.mjs";

const NAMES = ["cart", "prices", "coupons", "tax", "orders", "stock", "refunds", "invoices", "shipping", "checkout"];
const ROUNDING = "def total(lines):\n    cents = sum(round(line.price * line.count) for line in lines)\n    return cents\n";

const scene = await Scene.start({ CLAUDE_CODE_MAX_CONTEXT_TOKENS: "60000" });
scene.pause = (id) => 500 + ((id * 7919) % 900);
const hook = [{ matcher: "Edit", hooks: [{ type: "command", command: "git diff --check || true" }] }];
const permissions = { allow: ["Edit(shop/**)", "Bash(./test *)"], deny: ["Bash(git push *)"] };
scene.write("../.claude/settings.json", JSON.stringify({ permissions, hooks: { PostToolUse: hook } }));
scene.write("CLAUDE.md", "Keep money in whole cents, and run ./test after each change.\n".repeat(60));
scene.write("test", "#!/bin/sh\nsleep 1; seq -f 'test %g passed' 120\n", 0o755);
for (const [index, name] of NAMES.entries()) {
  const helper = (_, line) => `def ${name}_${line}(order):\n    return order.${name}[${line}].amount_in_cents\n`;
  scene.write(`shop/${name}.py`, ROUNDING + Array.from({ length: 50 + ((index * 37) % 90) }, helper).join(""));
}

const read = (name) => call("Read", { file_path: `shop/${name}.py` });
const mend = (name) => [
  read(name),
  call("Edit", {
    file_path: `shop/${name}.py`,
    old_string: "sum(round(line.price * line.count) for line in lines)",
    new_string: "round(sum(line.price * line.count for line in lines))",
  }, "Each line is rounded before the sum, so the errors add up. Rounding once mends it."),
  bash(`./test ${name}`),
];
const delegate = (subagent_type, prompt, names) => [
  call("Agent", { subagent_type, description: "Look through the code", prompt }),
  ...names.map(read),
  { text: "Each module has its own total(), and each rounds line by line." },
];
const flags = ["--permission-mode", "default", "--model", "sonnet"];
await scene.ask("Totals are off by a cent on large orders. Find out why, and fix it.", [
  call("Grep", { pattern: "round\\(" }),
  ...delegate("Explore", "Find each place that rounds money", NAMES.slice(0, 4)),
  ...NAMES.slice(0, 6).flatMap(mend),
  bash("git push origin main"),
  { text: "Six modules now round once." },
], ...flags);
await scene.ask("/compact", [], "-c", ...flags);
await scene.ask("Do the other four as well.", [
  ...delegate("Plan", "Plan the change for the other modules", NAMES.slice(6, 9)),
  ...NAMES.slice(6).flatMap(mend),
  { text: "All ten modules round once, and the tests pass." },
], "-c", ...flags);

const [path, browser] = [await scene.page(), await launch()];
writeFileSync(path, readFileSync(path, "utf8").replaceAll(scene.env.HOME, "/home/user"));
for (const colorScheme of ["light", "dark"]) {
  const { page } = await open(browser, path, { colorScheme });
  for (const key of "mkkkkkk3") await page.keyboard.press(key);
  await page.screenshot({ path: `${process.argv[2]}/${colorScheme}.png` });
}
writeFileSync(`${process.argv[2]}/page.html`, readFileSync(path));
await browser.close();
scene.stop();
