#!/usr/bin/env node
// The npm package's command. It hands over to the binary in this platform's package.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const name = `nibiru-${process.platform}-${process.arch}`;

function binary() {
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/nibiru${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    console.error(`The package ${name} is missing. Install nibiru again with its optional dependencies, or build it with cargo.`);
    process.exit(1);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
// Ctrl+C reaches the binary from the terminal too, and a second one would mean more than the first.
process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
for (const signal of /** @type {const} */ (["SIGTERM", "SIGHUP"])) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
