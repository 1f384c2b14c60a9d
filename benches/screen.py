"""Runs a program on a pseudo-terminal, and times what it prints."""

import os
import pty
import select
import subprocess
import termios
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

PATIENCE = 60


class Screen:
    def __init__(self, argv: Sequence[str | Path], cwd: Path, env: dict[str, str]) -> None:
        self.terminal, inner = pty.openpty()
        termios.tcsetwinsize(inner, (40, 120))
        self.started = time.perf_counter()
        self.child = subprocess.Popen(argv, cwd=cwd, env=env | {"TERM": "xterm-256color"}, stdin=inner, stdout=inner, stderr=inner, start_new_session=True)
        os.close(inner)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.terminate()
        os.close(self.terminal)
        self.child.wait()

    def type(self, keys: str) -> None:
        self.started = time.perf_counter()
        os.write(self.terminal, keys.encode())

    def until(self, text: str) -> float:
        """The seconds from the start, or from the last keys, until the text is printed."""
        printed = b""
        while text.encode() not in printed:
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                raise TimeoutError(f"{text!r} was not printed after {printed!r}")
            printed = printed[-1000:] + os.read(self.terminal, 1 << 16)
        return time.perf_counter() - self.started
