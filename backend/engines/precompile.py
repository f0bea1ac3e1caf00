"""Fills the kernel cache in a child process, because compiling holds the GIL and would stall the window."""

import subprocess
import sys
from functools import cache
from pathlib import Path

EntryPoint = str  # "forward", "formats.int8_product", or that of a format or an extension of the CPU kernels
_PROJECT_ROOT = Path(__file__).parents[2]


@cache
def start_child(entry_point: EntryPoint) -> subprocess.Popen[bytes] | None:
    """Starts the child once for each entry point, or gives None if it cannot be started.

    A download calls this too, so it imports no Numba. The child leaves at once if it has nothing to compile.
    """
    try:
        return subprocess.Popen(
            [sys.executable, "-m", "backend.engines.cpu.kernels", entry_point],
            cwd=_PROJECT_ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # no console on Windows
        )
    except OSError:
        return None
