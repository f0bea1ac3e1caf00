"""Keeps Numba's threads and torch's from working against each other."""

import threading
from functools import cache

import numba
import torch

# Numba's fallback thread pool aborts the process if two threads enter it at once.
parallel_lock = threading.Lock()


@cache
def start_threads() -> None:
    """Starts Numba's pool with as many threads as torch uses, which starting it can change."""
    count = torch.get_num_threads()
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(count)
