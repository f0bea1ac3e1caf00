"""Fills the kernel cache in a child process, because compiling holds the GIL and would stall the window."""

import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

EntryPoint = Literal["forward", "int8_product"]
_PROJECT_ROOT = Path(__file__).parents[2]


@cache
def start_compiling(entry_point: EntryPoint) -> subprocess.Popen[bytes] | None:
    """The child leaves at once if the kernel is compiled already."""
    try:
        return subprocess.Popen(
            [sys.executable, "-m", "backend.engines.kernels", entry_point],
            cwd=_PROJECT_ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError:
        return None


def wait_for(child: subprocess.Popen[bytes] | None, keep_waiting: Callable[[], None]) -> None:
    """`keep_waiting` may raise to give up. If the child fails, the kernel compiles on first use instead."""
    while child:
        try:
            child.wait(timeout=0.1)
            return
        except subprocess.TimeoutExpired:
            keep_waiting()
