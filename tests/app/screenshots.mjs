// Draws each screen of a scripted day, in both themes and widths. Run by `.ci/app NIBIRU --screenshots`.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bash, call, launch } from "../page/scene.mjs";
import { Stage, WIDTHS, go, see, until } from "./stage.mjs";

const [browser, stage] = [await launch(), await Stage.start()];
stage.scene.write("test_cart.py", "import unittest\nfrom cart import total\n\nclass Cart(unittest.TestCase):\n    def test_cents(self):\n        self.assertEqual(total([0.1, 0.2]), 0.3)\n");
stage.scene.write(".gitignore", "__pycache__\n");
stage.commit();
const fix = await stage.finished("Totals are off by a fraction of a cent", [
  call("Read", { file_path: "cart.py" }),
  call("Edit", { file_path: "cart.py", old_string: "sum(items)", new_string: "round(sum(items), 2)" }, "Floats cannot hold `0.1` exactly, so the sum drifts."),
  bash("python3 -m unittest"),
  { text: "`total` now rounds to cents, and the test passes.\n\n- `tax` has the same weakness, and I left it alone.\n- For exact money, use `Decimal`." },
]);
await stage.finished("Explain the tax rule", [{ text: "It is a flat 20%." }]);
await stage.background("Publish the release", [bash("git tag v1.2.0 && git push --tags", "The changelog is current, so I will tag it.")], "--permission-mode=default");
await until(async () => (await stage.jobs()).some((job) => job.state === "blocked"));

const parts = ["review", "merge", "tasks", "rewind", "context", "inspect"];
const routes = { sessions: "", conversation: `s/${fix}`, ...Object.fromEntries(parts.map((part) => [part, `s/${fix}/${part}`])) };
for (const name of ["inbox", "new", "earlier", "sign-in", "devices"]) routes[name] = name;
for (const [width, options] of Object.entries(WIDTHS)) {
  const page = await stage.open(browser, options, await stage.invite());
  await see(page, "Publish the release");
  for (const [name, route] of Object.entries(routes)) {
    await go(page, `/${route}`);
    await sleep(700);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(process.argv[2], `app-${name}-${width}-${colorScheme}.png`) });
    }
  }
}
await stage.end();
await browser.close();
