"""Keeps Numba's threads and torch's from working against each other."""

import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import torch

if platform.system() == "Darwin":
    # torch brings its own copy of OpenMP there. Numba would load any other that it finds, such as
    # conda's, and two copies crash the process. Its "workqueue" is a plain thread pool.
    os.environ.setdefault("NUMBA_THREADING_LAYER", "workqueue")
    numba.config.reload_config()

# The workqueue, which is also Numba's fallback elsewhere, aborts the process if two threads use it at once.
parallel_lock = threading.Lock()


def start_threads() -> int:
    """Starts Numba's pool with as many threads as torch uses, which starting it can change."""
    wanted = torch.get_num_threads()
    count = min(wanted, int(numba.config.NUMBA_NUM_THREADS))
    numba.set_num_threads(count)
    torch.set_num_threads(wanted)
    return count


@contextmanager
def half_the_threads() -> Iterator[None]:
    """For torch work beside a compile: its threads spin for each other, and crawl when one has no core."""
    wanted = torch.get_num_threads()
    torch.set_num_threads(max(1, wanted // 2))
    try:
        yield
    finally:
        torch.set_num_threads(wanted)
