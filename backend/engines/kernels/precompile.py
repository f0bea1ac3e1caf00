"""Fills the kernel cache in a child process, because compiling holds the GIL and would stall the window."""

import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from backend.engines.kernels.compiler import kernel_folder
from backend.engines.kernels.int8 import BLOCK, SCALE_BYTES, int8_product
from backend.engines.kernels.tile import LANES

_PROJECT_ROOT = Path(__file__).parents[3]


@cache
def start_compiling() -> subprocess.Popen[bytes] | None:
    if (kernel_folder() / "ready").exists():
        return None
    try:
        return subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=_PROJECT_ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError:
        return None


def wait_for_kernels(keep_waiting: Callable[[], None]) -> None:
    """`keep_waiting` may raise to give up. If the child fails, kernels compile on first use instead."""
    child = start_compiling()
    while child:
        try:
            child.wait(timeout=0.1)
            return
        except subprocess.TimeoutExpired:
            keep_waiting()


def _compile() -> None:
    int8_product(np.zeros((1, BLOCK), np.float32), np.zeros((LANES, BLOCK + SCALE_BYTES), np.int8))
    (kernel_folder() / "ready").touch()


if __name__ == "__main__":
    _compile()
