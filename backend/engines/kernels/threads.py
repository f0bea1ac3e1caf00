"""Keeps Numba's threads and torch's from working against each other."""

import threading

import numba
import torch

# Numba's fallback thread pool aborts the process if two threads use it at once.
parallel_lock = threading.Lock()


def start_threads() -> int:
    """Starts Numba's pool with as many threads as torch uses, which starting it can change."""
    wanted = torch.get_num_threads()
    count = min(wanted, int(numba.config.NUMBA_NUM_THREADS))
    numba.set_num_threads(count)
    torch.set_num_threads(wanted)
    return count
