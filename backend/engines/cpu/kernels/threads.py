"""Keeps Numba's threads and torch's from working against each other."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import torch

from backend.engines.cpu.kernels.cores import count_useful_cores

if platform.system() == "Darwin":
    # On macOS torch brings its own copy of OpenMP. Numba would load any other that it finds, such as
    # conda's, and two copies crash the process. So Numba uses its "workqueue", a plain thread pool.
    os.environ.setdefault("NUMBA_THREADING_LAYER", "workqueue")
    numba.config.reload_config()

# The workqueue, which is also Numba's fallback elsewhere, aborts the process if two threads use it at once.
parallel_lock = threading.Lock()


def start_threads() -> int:
    """Starts Numba's pool, and gives the number of its threads, which is at most torch's."""
    wanted = torch.get_num_threads()
    count = min(wanted, int(numba.config.NUMBA_NUM_THREADS))
    if sys.platform == "linux" and "OMP_NUM_THREADS" not in os.environ:
        count = min(count, count_useful_cores(os.sched_getaffinity(0)))
    numba.set_num_threads(count)
    torch.set_num_threads(wanted)  # starting Numba's OpenMP can change torch's count
    return count


def shortest_sleep() -> tuple[int, int]:
    """The address of a C function that gives up the core for a moment, and the argument to call it with."""
    if os.name == "nt":
        function = ctypes.CDLL("kernel32").Sleep
        argument = 0  # milliseconds
    else:
        function = ctypes.CDLL(None).usleep
        argument = 1  # microseconds
    return ctypes.cast(function, ctypes.c_void_p).value or 0, argument


@contextmanager
def half_the_threads() -> Iterator[None]:
    """Leaves cores to a compile. torch's threads wait for each other, so all crawl when one has no core."""
    wanted = torch.get_num_threads()
    torch.set_num_threads(max(1, wanted // 2))
    try:
        yield
    finally:
        torch.set_num_threads(wanted)
