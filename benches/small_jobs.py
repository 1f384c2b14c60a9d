#!/usr/bin/env python3
"""Gives the embedded model twenty one-line jobs in ordinary files, and judges each file afterwards.

The jobs are model-labelled, and were written down before any was tried. A job is right if the file's lines are the
expected ones. It is damaged if the file has changed in any other way, or if another file has appeared.
"""

import argparse
import collections
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    prompt: str
    file: str
    text: str
    # An empty `old` is a line to add, anywhere in the file.
    old: str
    new: str


JOBS = [
    Job("Set line-length to 100 in ruff.toml", "ruff.toml", 'target-version = "py311"\nline-length = 88\n\n[lint]\nselect = ["E", "F"]\n', "88", "100"),
    Job("Add coverage/ to .gitignore", ".gitignore", "node_modules/\ndist/\n*.log\n.env\n", "", "coverage/"),
    Job("Bump the version in package.json to 1.3.0", "package.json", '{\n  "name": "shop",\n  "version": "1.2.9",\n  "private": true\n}\n', "1.2.9", "1.3.0"),
    Job("Change the port in config.yaml to 9090", "config.yaml", "server:\n  host: 0.0.0.0\n  port: 8080\nlog: info\n", "8080", "9090"),
    Job("Turn off debug in settings.py", "settings.py", 'NAME = "shop"\nDEBUG = True\nTIMEOUT = 30\n', "True", "False"),
    Job("Add httpx to requirements.txt", "requirements.txt", "flask==3.0.0\nrequests==2.31.0\nclick\n", "", "httpx"),
    Job("Fix the typo in README.md", "README.md", "# Shop\n\nRun make to biuld the project.\n\nThen open the page.\n", "biuld", "build"),
    Job("Use node:22 as the base image in Dockerfile", "Dockerfile", 'FROM node:18\nWORKDIR /app\nCOPY . .\nCMD ["node", "app.js"]\n', "18", "22"),
    Job("In app.ini, set the timeout to 60", "app.ini", "[db]\nhost = localhost\ntimeout = 15\nretries = 3\n", "15", "60"),
    Job("Change MAX_RETRIES to 5 in src/client.js", "src/client.js", "const MAX_RETRIES = 3;\n\nexport function canRetry(n) {\n  return n < MAX_RETRIES;\n}\n", "= 3", "= 5"),
    Job("Remove the print line from util.py", "util.py", 'def double(n):\n    print("debug", n)\n    return n * 2\n', '    print("debug", n)\n', ""),
    Job("Set the edition in Cargo.toml to 2024", "Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n', "2021", "2024"),
    Job("Change the year in LICENSE to 2026", "LICENSE", "MIT License\n\nCopyright (c) 2023 The Shop project\n\nPermission is granted.\n", "2023", "2026"),
    Job("Make the page title in index.html say Welcome", "index.html", "<html>\n<head>\n  <title>Untitled</title>\n</head>\n<body></body>\n</html>\n", "Untitled", "Welcome"),
    Job("In style.css, change the font size to 18px", "style.css", "body {\n  margin: 0;\n  font-size: 14px;\n  color: #333;\n}\n", "14px", "18px"),
    Job("The function in calc.go subtracts but should add. Fix it.", "calc.go", "package calc\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n", "a - b", "a + b"),
    Job("Add eggs to the end of shopping.txt", "shopping.txt", "milk\nbread\napples\n", "", "eggs"),
    Job("Switch CC to clang in the Makefile", "Makefile", "CC = gcc\nCFLAGS = -O2\n\napp: main.c\n\t$(CC) $(CFLAGS) -o app main.c\n", "gcc", "clang"),
    Job("Set indent_size to 2 in .editorconfig", ".editorconfig", "root = true\n\n[*]\nindent_style = space\nindent_size = 4\n", "= 4", "= 2"),
    Job("Enable strict in tsconfig.json", "tsconfig.json", '{\n  "compilerOptions": {\n    "target": "es2022",\n    "strict": false\n  }\n}\n', "false", "true"),
]  # fmt: skip


def lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def judge(job: Job, project: Path) -> str:
    file = project / job.file
    if [path for path in project.rglob("*") if path.is_file()] != [file]:
        return "damaged"
    found = lines(file.read_text())
    if job.old:
        is_right = found == lines(job.text.replace(job.old, job.new))
    else:
        is_right = found.count(job.new) == 1 and [line for line in found if line != job.new] == lines(job.text)
    return "right" if is_right else "unchanged" if found == lines(job.text) else "damaged"


def run(job: Job, binary: Path, home: Path, verbose: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / job.file).parent.mkdir(exist_ok=True)
        (project / job.file).write_text(job.text)
        flags = ["--local", "--permission-mode", "acceptEdits", "--max-turns", "6", "--output-format", "stream-json", "--verbose"]
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        done = subprocess.run([binary, *flags, "-p", job.prompt], cwd=project, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        outcome = judge(job, project)
        if verbose or outcome != "right":
            print(done.stdout, done.stderr)
        return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("home", type=Path, help="a throw-away home folder, which keeps the model between runs")
    parser.add_argument("--only", type=int, nargs="*", help="the jobs' numbers, from 1")
    parser.add_argument("--verbose", action="store_true", help="also print the transcripts of the jobs that went right")
    options = parser.parse_args()
    outcomes: collections.Counter[str] = collections.Counter()
    for number in options.only or range(1, len(JOBS) + 1):
        job, started = JOBS[number - 1], time.monotonic()
        outcome = run(job, options.binary.resolve(), options.home.resolve(), options.verbose)
        outcomes[outcome] += 1
        print(f"{number:2} {outcome:9} {time.monotonic() - started:4.0f} s  {job.prompt}", flush=True)
    print(", ".join(f"{outcomes[outcome]} {outcome}" for outcome in ("right", "unchanged", "damaged")))


if __name__ == "__main__":
    main()
