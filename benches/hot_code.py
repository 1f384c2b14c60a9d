#!/usr/bin/env python3
"""Rewrites hot-code.txt, the functions that an ordinary session runs. build.rs has the linker put them side by side.

The kernel maps code in large pieces, so scattered code costs page faults and memory. The names in the list change with
the compiler, nibiru's version and the dependencies, and one that no longer matches is ignored. This builds nibiru, and
needs x86-64 Linux, valgrind, git and openssl.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
from screen import Screen
from scripted import Call, Model, bash
from speed import Place, certificate, write

CHECKOUT = Path(__file__).resolve().parent.parent
ANSWER = "## Done\n\nIt reads **one line** of `a.py`:\n\n- first\n- second\n\n```python\nx = 1\n```\n\n| A | B |\n|---|---|\n| 1 | 2 |\n\nFinished.\n"
CALLS: list[Call] = [
    ("Write", {"file_path": "a.py", "content": "x = 1\n"}),
    ("Read", {"file_path": "a.py"}),
    ("Edit", {"file_path": "a.py", "old_string": "1", "new_string": "2"}),
    ("Grep", {"pattern": "x"}),
    bash("seq 1 $((1 + 400)); echo 1 > step.txt"),
    bash("sh -c 'echo 2 > step.txt' && git status --short | head"),
]


def fill(project: Path) -> None:
    write(project / "CLAUDE.md", "Run the tests.\n")
    write(project / ".claude/settings.json", '{"permissions": {"deny": ["Read(.env)"], "allow": ["Bash(make *)"]}}')


def play_sessions(binary: Path, root: Path) -> None:
    tracer = ["valgrind", f"--log-file={root}/log.%p", "--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={root}/trace.%p"]
    nibiru = [*tracer, str(binary), "--model", "sonnet"]
    for mode in ("auto", "bypassPermissions"):
        place = Place(binary, root / mode, fill)
        with Model(CALLS, certificate(place) if mode == "auto" else None) as model:
            argv = [*nibiru, "-p", "Go on.", "--trust", "--permission-mode", mode]
            subprocess.run(argv, cwd=place.project, env=place.env | model.env(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    place = Place(binary, root / "terminal", fill)
    with Model(CALLS, answer=ANSWER) as model, Screen(nibiru, place.project, place.env | model.env()) as screen:
        screen.until("trust")
        # A question takes no keys at first.
        time.sleep(2)
        screen.type("\r")
        screen.until("auto")
        screen.type("Go on.")
        screen.until("on.")
        screen.type("\r")
        screen.until("Finished.")
        screen.type("more")
        screen.until("more")
        screen.type("\x15/exit\r")
        screen.until("nibiru -")


def build_with_symbols() -> Path:
    """A flag for this one crate leaves its symbols' names as they are, which a change of profile would not."""
    build = ["cargo", "rustc", "--release", "--locked", "--bin", "nibiru", "--message-format", "json", "--", "-C", "strip=none"]
    messages = map(json.loads, subprocess.check_output(build, cwd=CHECKOUT).splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def main() -> None:
    binary = build_with_symbols()
    with tempfile.TemporaryDirectory() as root:
        play_sessions(binary, Path(root))
        traces = "".join(path.read_text(errors="replace") for path in Path(root).glob("trace.*"))
    names = sorted(set(re.findall(r"^fn=(_[ZR][^'\n]+)", traces, re.MULTILINE)))
    compiler = subprocess.check_output(["rustc", "--version"], cwd=CHECKOUT, text=True)
    (CHECKOUT / "hot-code.txt").write_text(f"# {compiler}" + "".join(f"{name}\n" for name in names))


if __name__ == "__main__":
    main()
