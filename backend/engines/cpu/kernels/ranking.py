"""Finds the best tokens in one pass.

NumPy needs several calls for it, and each is slow once a step has pushed its code out of the CPU's caches.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import entry_point


@entry_point()
def best_tokens(logits: Any, count: int) -> Any:
    """Best first, by insertion. `count` is small, and no larger than the vocabulary. A NaN comes first."""
    best = np.zeros(count, np.int64)
    worst_kept = np.float32(-np.inf)
    for token in range(len(logits)):
        score = logits[token]
        if token < count or not score <= worst_kept:  # unlike `>`, this is true of a NaN
            if np.isnan(score):
                best[0] = token
                break
            place = min(token, count - 1)
            while place and logits[best[place - 1]] < score:
                best[place] = best[place - 1]
                place -= 1
            best[place] = token
            worst_kept = logits[best[count - 1]]
    return best
