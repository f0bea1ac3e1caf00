"""Reads tokens into the CPU engine in steps that reach the edge cases of its kernels."""

import numpy as np

TOKENS = np.random.default_rng(0).integers(1, 256, 300).tolist()  # three pages of the cache


def in_uneven_steps(engine):
    """Every tile height, steps across page ends, and then single tokens."""
    rows = []
    for count in (1, 2, 3, 4, 5, 6, 7, 99, 2, 161, *[1] * 10):
        rows.append(engine.extend_scoring_each(TOKENS[len(engine.tokens) :][:count]))
    return np.concatenate(rows)
