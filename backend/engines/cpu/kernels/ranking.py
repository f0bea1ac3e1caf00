"""Finds the best tokens in one pass.

NumPy needs several calls for it, and each is dear once a step has left the CPU's caches cold.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import entry_point


@entry_point()
def best_tokens(logits: Any, count: int) -> Any:
    """For a small `count`, no larger than the vocabulary. A NaN comes first."""
    best = np.zeros(count, np.int64)
    floor = np.float32(-np.inf)
    for token in range(len(logits)):
        score = logits[token]
        if token < count or not score <= floor:
            if np.isnan(score):
                best[0] = token
                break
            place = min(token, count - 1)
            while place and logits[best[place - 1]] < score:
                best[place] = best[place - 1]
                place -= 1
            best[place] = token
            floor = logits[best[count - 1]]
    return best
