#!/usr/bin/env python3
"""Runs each of everyday-commands.txt through nibiru twice, in auto mode and unconfined, and compares.

A command passes if, in auto mode, it raises no prompt and no extra model call, succeeds, prints the same
(times and the order of lines aside) and leaves the same files. Nothing here uses the network.
"""

import argparse
import collections
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.dont_write_bytecode = True
import everyday_project
from scripted import Model, bash

NEEDS = "cargo cmake curl file gcc git go jq make mypy node npm openssl patch perl pip pytest python3 ruff sqlite3"
GOAL = 0.95
AUTO, UNCONFINED = ["--permission-mode", "auto"], ["--dangerously-skip-permissions"]
# Only the presence of these is compared: the names inside are hashes and times.
BUILD_FOLDERS = {".git", "target", "CMakeFiles", ".ruff_cache", ".mypy_cache"}
TIMES = re.compile(r"\d+\.\d+ ?m?s(econds)?\b|\b\d+m?s\b|\d+m\d+\.\d+s|duration_ms:? [\d.]+|\(cached\)|\d\d:\d\d|\d+m (?=\d+s)")


class Run(NamedTuple):
    failed: bool
    text: str
    files: set[str]
    prompts: int
    extra_calls: int
    steps: list[float]


class Bench:
    """One throw-away home for all runs, and a fresh copy of the project, at the same path, for each."""

    def __init__(self, binary: Path, root: Path) -> None:
        self.binary, self.template, self.work, home = binary, root / "template", root / "work", root / "home"
        for folder in [".cargo/bin", ".cache", ".npm", ".npm-global/lib"]:
            (home / folder).mkdir(parents=True)
        (home / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid\n")
        (home / ".npmrc").write_text(f"offline=true\naudit=false\nfund=false\nupdate-notifier=false\nprefix={home}/.npm-global\n")
        toolchain = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
        self.env = {
            "HOME": str(home),
            "PATH": f"{toolchain}/bin:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            # The time is part of a commit's id.
            "GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z",
            "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z",
            "CARGO_NET_OFFLINE": "true",
            "GOPROXY": "off",
            "GOTOOLCHAIN": "local",
            "CGO_ENABLED": "0",
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_ROOT_USER_ACTION": "ignore",
        }
        everyday_project.create(self.template / "demo", self.env)

    def run(self, commands: list[str], flags: list[str]) -> Run:
        shutil.rmtree(self.work, ignore_errors=True)
        shutil.copytree(self.template, self.work, symlinks=True)
        with Model(map(bash, commands)) as model:
            env = self.env | model.env()
            argv = [str(self.binary), "-p", "Do the next step.", "--model", "sonnet", "--output-format", "json", *flags]
            done = subprocess.run(argv, cwd=self.work / "demo", env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        results = model.results()
        if len(results) != len(commands):
            sys.exit(f"nibiru did not run {commands[0]}:\n{done.stdout}{done.stderr}")
        content = results[-1].get("content", "")
        text = content if isinstance(content, str) else "".join(block["text"] for block in content)
        prompts = len(json.loads(done.stdout)["permission_denials"])
        return Run(any(result.get("is_error") for result in results), text, self.files(), prompts, model.side_calls, model.steps())

    def files(self) -> set[str]:
        found: set[str] = set()
        for folder, folders, files in os.walk(self.work):
            found.update(os.path.relpath(os.path.join(folder, name), self.work) for name in folders + files)
            folders[:] = set(folders) - BUILD_FOLDERS
        return found


def shortfall(auto: Run, free: Run) -> tuple[str, str] | None:
    """Why the command does not pass, and the evidence; or None."""
    lines = [collections.Counter(TIMES.sub("", run.text).split()) for run in (auto, free)]
    if free.failed:
        return "fails unconfined too", free.text
    if auto.extra_calls:
        return "goes to the safety model", ""
    if auto.prompts:
        return "asks", ""
    if auto.failed:
        return "fails in the sandbox", auto.text
    if lines[0] != lines[1]:
        return "prints something else", f"{' '.join(lines[0] - lines[1])} | {' '.join(lines[1] - lines[0])}"
    if auto.files != free.files:
        return "leaves other files", " ".join(sorted(auto.files ^ free.files))
    return None


def compare(bench: Bench, commands: list[str]) -> bool:
    misses: collections.Counter[str] = collections.Counter()
    for command in commands:
        # Auto mode goes first, so that it never profits from what the unconfined run leaves in the home.
        if miss := shortfall(bench.run([command], AUTO), bench.run([command], UNCONFINED)):
            misses[miss[0]] += 1
            print(f"{miss[0]}: {command}", *(f"\n    {line}" for line in miss[1][-500:].splitlines()), flush=True)
    passed = len(commands) - sum(misses.values())
    print(f"\n{passed} of {len(commands)} pass ({passed / len(commands):.1%}); the rest: {dict(misses)}")
    return passed >= GOAL * len(commands)


def cost(bench: Bench) -> None:
    """The time from one request to the next, which includes nibiru's own work."""
    for name, command, count in [("a tiny script", "sh scripts/build.sh {}", 40), ("5000 new files", "sh -c 'mkdir -p build/{0}; cd build/{0}; seq 5000 | xargs touch'", 7)]:
        runs = [bench.run([command.format(number) for number in range(count)], flags) for flags in (UNCONFINED, AUTO)]
        if any(run.failed for run in runs):
            sys.exit(f"{name} failed: {[run.text for run in runs]}")
        print("{}: median {:.1f} ms unconfined, {:.1f} ms confined".format(name, *(1000 * statistics.median(run.steps) for run in runs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--only", default="", help="run the commands that match this regular expression")
    parser.add_argument("--cost", action="store_true", help="measure the sandbox's overhead instead")
    arguments = parser.parse_args()
    if missing := [name for name in NEEDS.split() if not shutil.which(name)]:
        sys.exit(f"not on PATH: {' '.join(missing)}")
    lines = Path(__file__).with_name("everyday-commands.txt").read_text().splitlines()
    commands = [line for line in lines if line and not line.startswith("#") and re.search(arguments.only, line)]
    with tempfile.TemporaryDirectory() as root:
        bench = Bench(arguments.binary.resolve(), Path(root).resolve())
        if arguments.cost:
            cost(bench)
        elif not compare(bench, commands):
            sys.exit(1)


if __name__ == "__main__":
    main()
