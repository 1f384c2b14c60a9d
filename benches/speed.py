#!/usr/bin/env python3
"""Measures what nibiru itself costs, and how that grows, against a model that answers at once.

It builds the release binary unless it is given one, and needs git, openssl and ripgrep. It uses no network.
"""

import argparse
import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple, Protocol

sys.dont_write_bytecode = True
from screen import Screen
from scripted import Call, Model, bash

RUNS = 9
FILES = 100_000
Rows = Iterator[tuple[str, str]]


class Run(NamedTuple):
    model: Model
    first_request: float
    peak_mb: float


class Place:
    """A throw-away home and git project."""

    def __init__(self, binary: Path, root: Path, fill: Callable[[Path], None] | None = None) -> None:
        self.binary, self.home, self.project = binary, root / "home", root / "project"
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        write(self.home / ".gitconfig", "[user]\nname = Demo\nemail = demo@example.invalid\n[gc]\nauto = 0\n")
        write(self.project / "README.md", "# Demo\n")
        if fill:
            fill(self.project)
        self.time("sh", "-c", "git init -qb main && git add . && git commit -qm start")

    def time(self, *argv: str | Path) -> float:
        started = time.perf_counter()
        subprocess.run(argv, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return time.perf_counter() - started

    def run(self, calls: Iterable[Call] = (), *flags: str, tls: ssl.SSLContext | None = None) -> Run:
        peaks: list[float] = []

        def watched() -> Iterator[Call]:
            yield from calls
            peaks.append(peak_mb(child.pid))

        with Model(watched(), tls) as model:
            argv = [str(self.binary), "-p", "Go on.", "--model", "haiku", "--dangerously-skip-permissions", *flags]
            started = time.perf_counter()
            child = subprocess.Popen(argv, cwd=self.project, env=self.env | model.env(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
            answer = child.communicate()[0]
        if child.returncode or answer != b"Done.\n" or any(result.get("is_error") for result in model.results()):
            sys.exit(f"nibiru failed: {answer!r} {model.results()[-1:]}")
        return Run(model, model.arrivals[0] - started, peaks[0])

    def logs(self) -> list[Path]:
        return list(self.home.glob(".nibiru/projects/*/*.jsonl"))


class NewPlace(Protocol):
    def __call__(self, fill: Callable[[Path], None] | None = None) -> Place: ...


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def peak_mb(pid: int) -> float:
    """From /proc, since the figure that `wait` gives starts at the size of this script."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def shared_mb(pid: int) -> float:
    """With a share of each page that other processes map too."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024


def ms(seconds: Iterable[float]) -> str:
    return f"{1000 * median(seconds):.1f} ms"


def starts(place: Place, *flags: str, tls: ssl.SSLContext | None = None) -> str:
    runs = [place.run([], *flags, tls=tls) for _ in range(RUNS + 1)][1:]
    return f"{ms(run.first_request for run in runs)}, {median(run.peak_mb for run in runs):.1f} MB"


def start(new: NewPlace) -> Rows:
    yield "Start to first request", starts(new())


def steps(new: NewPlace) -> Rows:
    for count in (200, 2000):
        run = new().run(bash(f"seq {n} {n + 400}; echo {n} > step.txt") for n in range(1000, 1000 + count))
        gaps = run.model.steps()
        yield f"A shell step, of {count:,}", f"{ms(gaps)}, last tenth {ms(gaps[-count // 10 :])}, {run.peak_mb:.1f} MB"


def resume(new: NewPlace) -> Rows:
    place, flags = new(), list[str]()
    for megabytes in (10, 100):
        while sum(log.stat().st_size for log in place.logs()) < megabytes * 1e6:
            place.run((bash(f"seq {n} {n + 4000}") for n in range(10_000, 10_065)), *flags)
            flags = ["-c"]
        yield f"Resuming a session of {megabytes} MB", starts(place, "-c")


def listing(new: NewPlace) -> Rows:
    place = new()
    place.run(bash(f"seq {n} {n + 400}") for n in range(10))
    log, have = place.logs()[0], 1
    for count in (100, 10_000):
        for _ in range(count - have):
            shutil.copy(log, log.with_stem(str(uuid.uuid4())))
        have = count
        yield f"Listing {count:,} sessions", ms(place.time(place.binary, "sessions", "list") for _ in range(RUNS))
        yield f"Usage of {count:,} sessions", ms(place.time(place.binary, "usage") for _ in range(RUNS))


def fleet(new: NewPlace) -> Rows:
    for count in (5, 50):
        place, release = new(), threading.Event()

        def held(until: threading.Event = release) -> Call | None:
            until.wait()
            return None

        with Model(iter(held, None)) as model:
            place.env |= model.env()
            starting = ms(place.time(place.binary, "--bg", "Go on.", "--settings", '{"background": {"maxWorking": 50}}') for _ in range(count))
            listed = ms(place.time(place.binary, "agents", "--json") for _ in range(RUNS))
            jobs = json.loads(subprocess.check_output([place.binary, "agents", "--json"], env=place.env))
            memory = sum(shared_mb(job["pid"]) for job in jobs)
            for job in jobs:
                place.time(place.binary, "stop", job["id"])
            release.set()
        yield f"{len(jobs)} background sessions that wait for the model", f"{starting} to start one, {listed} to list them, {memory:.0f} MB together"


def attach(new: NewPlace) -> Rows:
    place, times = new(), list[float]()
    with Model(bash(f"echo step{n}") for n in range(2000)) as model:
        place.env |= model.env()
        place.time(place.binary, "--bg", "Go on.", "--name", "long", "--dangerously-skip-permissions")
        place.time(place.binary, "wait", "long")
        for _ in range(RUNS):
            with Screen([place.binary, "attach", "long"], place.project, place.env) as screen:
                times.append(screen.until("Done."))
        place.time(place.binary, "stop", "long")
    yield "Attaching to a session of 2,000 steps", ms(times)


def numbered_files(project: Path, count: int) -> None:
    for n in range(count):
        write(project / f"src/part{n // 100}/file{n}.py", "".join(f"value{line} = {n}\n" for line in range(100)) + "old = 1\n")


def review(new: NewPlace) -> Rows:
    place, times = new(lambda project: numbered_files(project, 1000)), list[float]()
    place.time("sh", "-c", "find src -type f | xargs sed -i s/old/new/")
    for _ in range(RUNS):
        with Model() as model, Screen([place.binary, "--trust"], place.project, place.env | model.env()) as screen:
            screen.until("auto")
            screen.type("/diff")
            screen.until("Review changes")
            screen.type("\r")
            times.append(screen.until("hunk 1 of 1"))
    yield "Opening a review of 1,000 files", ms(times)


def undo(new: NewPlace) -> Rows:
    for count in (1000, 10_000):
        place = new(partial(numbered_files, count=count))
        place.run([bash("find src -type f | xargs sed -i s/old/new/")])
        seconds = place.time(place.binary, "undo", "--yes")
        place.time("git", "diff", "--quiet")
        yield f"Undoing {count:,} changed files", ms([seconds])


def search(place: Place) -> Rows:
    searches: list[tuple[str, Call, list[str]]] = [
        ("Grep, a rare word", ("Grep", {"pattern": "item_4242_"}), ["-l", "item_4242_"]),
        ("Grep, a regular expression", ("Grep", {"pattern": r"fn \w+77_3\b", "output_mode": "count"}), ["-c", r"fn \w+77_3\b"]),
        ("Glob, 10 matches", ("Glob", {"pattern": "file*4242.rs"}), ["--files", "-g", "file*4242.rs"]),
        ("Glob, 1,000 matches", ("Glob", {"pattern": "**/*42.rs"}), ["--files", "-g", "**/*42.rs"]),
    ]
    for name, call, arguments in searches:
        theirs: list[float] = []

        def in_turns(call: Call = call, arguments: list[str] = arguments, theirs: list[float] = theirs) -> Iterator[Call]:
            # A write waits for the first checkpoint, which would otherwise share the cores with the searches.
            yield bash("touch step.txt")
            for _ in range(RUNS):
                theirs.append(place.time("rg", "--hidden", "-g", "!.git", *arguments, "."))
                # The same call many times in a row is a loop, which nibiru breaks.
                yield call[0], call[1] | {"path": "./" * len(theirs)}

        ours = place.run(in_turns()).model.steps()[1:]
        yield f"{name}, in {FILES:,} files", f"{ms(ours)}, ripgrep {ms(theirs)}: {median(ours) / median(theirs):.2f} times"


def certificate(place: Place) -> ssl.SSLContext:
    """For the model's server. nibiru trusts it in this place."""
    key, signed = place.home / "key.pem", place.home / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=model"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    place.time("openssl", *request.split(), *extensions.split(), "-keyout", key, "-out", signed)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(signed, key)
    place.env["NODE_EXTRA_CA_CERTS"] = str(signed)
    return tls


def heavy_start(place: Place) -> Rows:
    for n in range(200):
        front = f"---\nname: skill-{n}\ndescription: Use it for the task that has the number {n}\n---\n"
        write(place.home / f".claude/skills/skill-{n}/SKILL.md", front + "One line of advice.\n" * 400)
    servers = {f"server{n}": {"command": str(place.binary), "args": ["mcp", "serve"]} for n in range(5)}
    tls = certificate(place)
    name = f"Start over HTTPS, {FILES:,} files, 200 skills, 5 MCP servers"
    yield name, starts(place, "--mcp-config", json.dumps({"mcpServers": servers}), tls=tls)


def many_files(project: Path) -> None:
    for n in range(FILES):
        text = "".join(f"pub fn item_{n}_{line}(value: u64) -> u64 {{ value + {line} }}\n" for line in range(20))
        write(project / f"part{n // 2000}/module{n // 20}/file{n}.rs", text)


def main() -> None:
    small = {"start": start, "steps": steps, "resume": resume, "listing": listing, "fleet": fleet, "attach": attach, "review": review, "undo": undo}
    large = {"search": search, "heavy-start": heavy_start}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+", choices=[*small, *large], default=[*small, *large])
    arguments = parser.parse_args()
    if missing := [name for name in ("git", "openssl", "rg") if not shutil.which(name)]:
        sys.exit(f"not on PATH: {' '.join(missing)}")
    checkout = Path(__file__).resolve().parent.parent
    if not arguments.binary:
        subprocess.run(["cargo", "build", "--release"], cwd=checkout, check=True)
    binary = (arguments.binary or checkout / "target/release/nibiru").resolve()
    with tempfile.TemporaryDirectory() as root:

        def new(fill: Callable[[Path], None] | None = None) -> Place:
            return Place(binary, Path(tempfile.mkdtemp(dir=root)).resolve(), fill)

        large_place = None
        for name in arguments.only:
            if name in small:
                rows = small[name](new)
            else:
                rows = large[name](large_place := large_place or new(many_files))
            for what, result in rows:
                print(f"| {what} | {result} |", flush=True)


if __name__ == "__main__":
    main()
