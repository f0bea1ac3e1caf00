"""Sets of tokens as one bit each, which is how llguidance gives them, and quick to apply to logits."""

import math
from collections.abc import Iterable
from functools import cache

from backend.engines.protocol import Logits, Mask


def mask_of(tokens: Iterable[int], size: int) -> Mask:
    """For a vocabulary of `size` tokens."""
    import numpy as np

    flags = np.zeros(size, bool)
    flags[[token for token in tokens if 0 <= token < size]] = True
    return np.packbits(flags, bitorder="little")


def mask_of_at_least(logits: Logits, least: float) -> Mask:
    import numpy as np

    return np.packbits(logits >= least, bitorder="little")


def only_token_of(mask: Mask) -> int | None:
    """None unless it has exactly one."""
    import numpy as np

    if np.count_nonzero(mask) != 1:
        return None
    index = int(mask.argmax())
    byte = int(mask[index])
    return 8 * index + byte.bit_length() - 1 if byte.bit_count() == 1 else None


def rule_out_others(logits: Logits, allowed: Mask) -> None:
    """Changes `logits` in place. Adding is quicker than assigning to the others."""
    offsets = _offsets_by_byte().take(allowed, axis=0).ravel()
    shared = min(len(logits), len(offsets))
    logits[:shared] += offsets[:shared]
    logits[shared:] = -math.inf


@cache
def _offsets_by_byte() -> Logits:
    """For each value of a mask's byte, what to add to its eight logits."""
    import numpy as np

    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    return np.where(bits, np.float32(0), np.float32(-math.inf))
