"""Gets a CPU kernel ready. Numba is imported only on a call, so that a load for a GPU does without it."""

import shutil
import subprocess
from collections.abc import Callable
from pickle import UnpicklingError
from typing import TypeVar

from backend.engines.precompile import EntryPoint, start_child

T = TypeVar("T")


def start_compiling(entry_point: EntryPoint) -> subprocess.Popen[bytes] | None:
    from backend.engines.cpu.kernels.compiler import ready_marker

    return None if ready_marker(entry_point).exists() else start_child(entry_point)


def once_compiled(entry_point: EntryPoint, first_use: Callable[[], T], keep_waiting: Callable[[], None]) -> T:
    """`keep_waiting` may raise to give up. If the child fails, the kernel compiles on first use instead."""
    from backend.engines.cpu.kernels.compiler import kernel_folder
    from backend.engines.cpu.kernels.threads import start_threads

    _wait_for(start_compiling(entry_point), keep_waiting)
    start_threads()
    try:
        return first_use()
    except (UnpicklingError, EOFError):  # the kernel cache is damaged
        shutil.rmtree(kernel_folder(), ignore_errors=True)
        keep_waiting()
        return first_use()


def _wait_for(child: subprocess.Popen[bytes] | None, keep_waiting: Callable[[], None]) -> None:
    while child:
        try:
            child.wait(timeout=0.1)
            return
        except subprocess.TimeoutExpired:
            keep_waiting()
