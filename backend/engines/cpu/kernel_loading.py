"""Gets a CPU kernel ready. Numba is imported only on a call, so that a load for a GPU does without it."""

import shutil
import subprocess
from collections.abc import Callable
from pickle import UnpicklingError
from typing import TypeVar

from backend.engines.precompile import EntryPoint, start_child

T = TypeVar("T")
_POLL_SECONDS = 0.1


def start_compiling(entry_point: EntryPoint) -> subprocess.Popen[bytes] | None:
    """Gives the child process that compiles the kernel, or None if there is none to wait for."""
    from backend.engines.cpu.kernels.compiler import ready_marker

    return None if ready_marker(entry_point).exists() else start_child(entry_point)


def wait_for_compile(entry_point: EntryPoint, keep_waiting: Callable[[], None]) -> None:
    child = start_compiling(entry_point)
    while child and not _has_ended(child):
        keep_waiting()


def once_compiled(entry_point: EntryPoint, first_use: Callable[[], T], keep_waiting: Callable[[], None]) -> T:
    """Waits for the kernel, and then calls `first_use`, which reads it from the kernel cache.

    `keep_waiting` is called meanwhile, and may raise to give up. If the child process fails, the kernel
    compiles in this one, on its first use.
    """
    from backend.engines.cpu.kernels.compiler import kernel_folder
    from backend.engines.cpu.kernels.threads import start_threads

    wait_for_compile(entry_point, keep_waiting)
    start_threads()
    try:
        return first_use()
    except (UnpicklingError, EOFError):  # the kernel cache is damaged
        shutil.rmtree(kernel_folder(), ignore_errors=True)
        keep_waiting()
        return first_use()


def _has_ended(child: subprocess.Popen[bytes]) -> bool:
    try:
        child.wait(timeout=_POLL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True
