"""The arithmetic of the mixers that keep a state in place of a cache, in plain torch and float32."""

from collections.abc import Sequence

import torch
from torch import Tensor

_LENGTH_EPSILON = 1e-6


def convolve(inputs: Tensor, taps: Sequence[Tensor], history: Tensor) -> Tensor:
    """`inputs` is [tokens, channels]. `history` holds the inputs before them, and is moved on in place."""
    token_count = len(inputs)
    padded = torch.cat([history, inputs])
    history.copy_(padded[token_count:])

    outputs = torch.zeros_like(inputs)
    for shift, tap in enumerate(taps):
        outputs += padded[shift : shift + token_count] * tap
    return outputs


def unit_length(heads: Tensor) -> Tensor:
    return heads * (heads.square().sum(-1, keepdim=True) + _LENGTH_EPSILON).rsqrt()


def delta_rule(
    queries: Tensor,  # [tokens, heads, key size]
    keys: Tensor,  # [tokens, heads, key size]
    values: Tensor,  # [tokens, heads, value size]
    decays: Tensor,  # [tokens, heads]
    strengths: Tensor,  # [tokens, heads]
    state: Tensor,  # [heads, key size, value size], changed in place
) -> Tensor:
    """Each token moves what the state recalls for its key towards its value, and then reads by its query."""
    outputs = []
    for query, key, value, decay, strength in zip(queries, keys, values, decays, strengths, strict=True):
        state *= decay[:, None, None]
        recalled = (key[:, :, None] * state).sum(1)
        correction = (value - recalled) * strength[:, None]
        state += key[:, :, None] * correction[:, None, :]
        outputs.append((query[:, :, None] * state).sum(1))
    return torch.stack(outputs)
