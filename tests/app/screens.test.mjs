// Each screen's main job, at the width of a desktop and of a phone.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { BYPASS, bash, call, launch } from "../page/scene.mjs";
import { CART, Stage, WIDTHS, barriers, go, held, press, see, send, tab, until } from "./stage.mjs";

const browser = await launch();
after(() => browser.close());

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const IN_PLACE = ["--settings", '{"worktree":{"bgIsolation":"none"}}'];
const edit = (old_string, new_string) => call("Edit", { file_path: "cart.py", old_string, new_string });
const TWO_HUNKS = [call("Read", { file_path: "cart.py" }), edit("sum(items)", "round(sum(items), 2)"), edit("0.2", "0.19")];

for (const [width, options] of Object.entries(WIDTHS)) {
  /** `check` looks for barriers on the screen as it stands, in both themes. */
  const scenario = (name, play, variables) =>
    test(name, async (context) => {
      const stage = await Stage.start(context, variables);
      const page = await stage.open(browser, options);
      const check = async () => {
        for (const colorScheme of ["dark", "light"]) {
          await page.emulateMedia({ colorScheme });
          assert.deepEqual(await barriers(page), []);
        }
      };
      await see(page, "No sessions yet");
      await play({ stage, scene: stage.scene, page, check });
      assert.deepEqual(stage.troubles, []);
    });

  describe(width, () => {
    scenario("a job is started, trusted, approved, followed and merged", async ({ stage, scene, page, check }) => {
      scene.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash(make:*)"] } }));
      stage.commit();
      await check();
      await page.getByRole("link", { name: "Start a session" }).click();
      await page.getByLabel("What should it do?").fill("Round the total");
      await page.getByLabel("Permission mode").selectOption("default");
      scene.steps.push(...TWO_HUNKS.slice(0, 2), { text: "It is **rounded** now.\n\n```python\ntotal([0.1, 0.2])\n```" });
      await press(page, "Start");
      await see(page, "Bash(make:*)");
      await check();
      await press(page, "Trust it, and start");
      await see(page, "Change cart.py?");
      await see(page, "round(sum(items), 2)");
      await check();
      await page.locator("form.question button.primary").click();
      await page.locator(".answer strong", { hasText: "rounded" }).waitFor();
      await page.locator(".closing").waitFor();
      await check();
      assert.equal(stage.read("cart.py"), CART);
      await go(page, "/");
      await see(page, "Ready for review");
      await check();
      await page.locator("main a.title").click();
      await tab(page, "Merge");
      await see(page, "round(sum(items), 2)");
      await check();
      await press(page, "Run the checks, and merge");
      await until(() => stage.read("cart.py").includes("round("));
    });

    scenario("the inbox answers a command, a question and a plan of three sessions", async ({ stage, scene, page, check }) => {
      const choices = ["SQLite", "Postgres"].map((label) => ({ label, description: `Use ${label}` }));
      const asks = [
        [bash("touch made && curl example.test"), "--permission-mode=default"],
        [call("AskUserQuestion", { questions: [{ question: "Which database?", header: "Store", multiSelect: false, options: choices }] })],
        [call("ExitPlanMode", { plan: "# Steps\n\nSplit the cart." }), "--permission-mode=plan"],
      ];
      await go(page, "/inbox");
      for (const [at, [step, ...flags]] of asks.entries()) {
        await stage.background(`Job ${at}`, [step], ...flags);
        await page.locator("form.question").nth(at).waitFor();
      }
      assert.match(await page.title(), /^\(3\) Inbox/);
      await check();
      const card = (text) => page.locator("form.question", { hasText: text });
      assert.equal(await card("Run this?").locator(".verdicts li").count(), 2);
      await card("Run this?").getByText("Add a note").click();
      await card("Run this?").getByLabel("Note.").fill("Stay off the network");
      await card("Run this?").getByRole("button").last().click();
      await until(() => scene.last.includes("Stay off the network"));
      await card("Which database?").getByLabel("Postgres").check();
      await press(page, "Answer");
      await until(() => /tool_result.*Postgres/.test(scene.last));
      await card("Split the cart.").locator("button.primary").click();
      await see(page, "Nothing needs you");
    });

    scenario("the composer mentions, attaches, queues, interrupts and keeps its draft", async ({ stage, scene, page, check }) => {
      await go(page, `/s/${await stage.finished("Look around", [], BYPASS)}`);
      const draft = page.getByRole("textbox", { name: "Message" });
      await draft.fill("/cont");
      await page.getByRole("option", { name: "/context" }).waitFor();
      await draft.fill("Explain @car");
      await page.getByRole("option", { name: "cart.py" }).waitFor();
      await check();
      await page.getByRole("option", { name: "cart.py" }).click();
      await page.reload();
      await until(async () => (await draft.inputValue()) === "Explain @cart.py ");
      await page.locator("#picture").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
      await page.getByAltText("Remove dot.png").waitFor();
      const todos = call("TodoWrite", { todos: [{ content: "Read the cart", status: "in_progress", activeForm: "Reading" }] });
      const slow = held(bash("echo under-$((1+1))-way; sleep 600"));
      scene.steps.push(todos, slow.step);
      await press(page, "Send");
      await page.locator(".prompt .images img").waitFor();
      await see(page, "Read the cart");
      assert.match(scene.last, /def total/);
      assert.match(scene.last, /image\/png/);
      slow.release();
      await see(page, "under-2-way");
      await draft.fill("And then the tax");
      await press(page, "After the turn");
      await page.locator(".queued").waitFor();
      await check();
      await press(page, "Withdraw");
      await page.locator(".queued").waitFor({ state: "detached" });
      await press(page, "Stop");
      await page.locator(".working").waitFor({ state: "detached" });
      await page.getByLabel("Permission mode").selectOption("plan");
      await send(page, "Only think");
      await until(() => /Only think/.test(scene.last));
      assert.match(scene.last, /plan mode/i);
      assert.doesNotMatch(scene.last, /And then the tax/);
    });

    scenario("a review comments, reverts and stages, and a rewind takes all back", async ({ stage, scene, page, check }) => {
      await go(page, `/s/${await stage.finished("Fix the sums", TWO_HUNKS, BYPASS, ...IN_PLACE)}`);
      await tab(page, "Review");
      await page.getByRole("link", { name: "Comment on line 2", exact: true }).first().click();
      await page.getByLabel("Your comment").fill("Use Decimal here");
      await check();
      await press(page, "Add comment");
      await page.locator(".comment", { hasText: "Use Decimal here" }).waitFor();
      await page.getByRole("button", { name: "Revert", exact: true }).last().click();
      await see(page, "Hunk 1 of 1");
      assert.equal(stage.read("cart.py"), CART.replace("sum(items)", "round(sum(items), 2)"));
      await press(page, "Stage");
      await until(() => stage.git("diff", "--cached").includes("+    return round("));
      await check();
      await press(page, "Send 1 comment");
      await until(() => /cart\.py.*Use Decimal here/.test(scene.last));
      await until(async () => (await stage.jobs())[0].state !== "working");
      await tab(page, "Context");
      await see(page, "Largest items");
      await check();
      await tab(page, "Rewind");
      await page.locator("#body").getByRole("link", { name: "Fix the sums" }).click();
      await see(page, "Go back to before");
      await check();
      await press(page, "Files only");
      await until(() => stage.read("cart.py") === CART);
    });

    scenario("attempts stand side by side, and one is merged", async ({ stage, scene, page, check }) => {
      let written = 0;
      const attempt = (body) => (body.includes("tool_result") ? { text: "done" } : call("Write", { file_path: "NOTES", content: `attempt ${++written}\n` }));
      scene.steps.push(...Array(4).fill(attempt));
      await go(page, "/new");
      await page.getByLabel("What should it do?").fill("Write notes");
      await page.getByLabel("Attempts").fill("2");
      await press(page, "Start");
      await press(page, "Trust it, and start");
      await see(page, "attempt 1");
      await see(page, "attempt 2");
      await check();
      await page.locator(".attempt", { hasText: "attempt 2" }).getByRole("button", { name: "Merge without checks" }).click();
      await until(() => stage.git("status", "--short").includes("NOTES"));
      assert.equal(stage.read("NOTES"), "attempt 2\n");
    });

    scenario("a dev server is linked, a terminal takes keys, and a step opens in the inspector", async ({ stage, page, check }) => {
      const steps = [
        call("Bash", { command: "python3 -u -m http.server --bind 127.0.0.1 0", run_in_background: true }),
        call("Terminal", { name: "ask", command: "read -p 'Name? ' name; echo hello-$name; sleep 600", until: "Name" }),
      ];
      await go(page, `/s/${await stage.background("Serve it", steps, BYPASS)}`);
      await page.locator(".closing").waitFor();
      const served = await page.getByRole("link", { name: /^Open localhost/ }).getAttribute("href");
      assert.match(await (await fetch(served.replace("localhost", "127.0.0.1"))).text(), /cart\.py/);
      await tab(page, "Tasks");
      await page.locator("#body a.title").first().click();
      await page.getByLabel("Type here").fill("there");
      await press(page, "Enter");
      await see(page, "hello-there");
      await check();
      await tab(page, "Conversation");
      await page.locator("details.call summary").first().click();
      await page.locator("#log").getByRole("link", { name: "Inspect" }).first().click();
      await page.frameLocator("iframe").getByText("http.server").locator("visible=true").first().waitFor();
    });

    const NO_MODEL = { ANTHROPIC_BASE_URL: undefined, ANTHROPIC_API_KEY: undefined };
    scenario("a first run sets up a provider", async ({ scene, page, check }) => {
      await go(page, "/new");
      await page.getByRole("link", { name: "Sign in or add a key" }).click();
      const form = page.locator("details.what", { has: page.getByLabel(/^Address of/) }).filter({ has: page.getByLabel(/^API key/) }).last();
      await form.locator("summary").click();
      await check();
      await form.getByLabel(/^Address of/).fill(`http://127.0.0.1:${scene.server.address().port}`);
      await form.getByLabel(/^API key/).fill("typed-in-the-browser");
      await form.getByLabel(/^Model at/).fill("small");
      await form.getByRole("button", { name: "Save" }).click();
      await page.getByLabel("What should it do?").waitFor();
      assert.doesNotMatch(await page.content(), /No model is set up|typed-in-the-browser/);
    }, NO_MODEL);
  });
}
