"""The arithmetic of attention, in plain torch."""

import torch
from torch import Tensor

from backend.architectures.architecture import Attention, QueryGrowth


def apply_rope(heads: Tensor, rope_table: Tensor | None) -> Tensor:
    """`heads` is [tokens, heads, head size]. A row of the table has a token's cosines, then its sines."""
    if rope_table is None:
        return heads
    cosines, sines = rope_table[:, None].chunk(2, -1)
    pairs = cosines.shape[-1]
    first, second, unrotated = heads.split([pairs, pairs, heads.shape[-1] - 2 * pairs], -1)
    rotated_first = first * cosines - second * sines
    rotated_second = second * cosines + first * sines
    return torch.cat([rotated_first, rotated_second, unrotated], -1)


def grow_queries(queries: Tensor, positions: Tensor, growth: QueryGrowth | None) -> Tensor:
    if growth is None:
        return queries
    factors = 1 + growth.rate * (positions // growth.period).log1p()
    return queries * factors[:, None, None]


def attend(
    attention: Attention,
    queries: Tensor,
    positions: Tensor,
    last_seen: Tensor,
    cache: Tensor,
    sinks: Tensor | None,
) -> Tensor:
    """`last_seen` is the last position that each token sees: its own, unless it looks ahead.

    In the subscripts, t is a token, k a key head, g a head of its group, s a slot of the cache.
    """
    keys = cache[:, 0]
    values = cache[:, 1]
    grouped_queries = (queries.float() * attention.scale).unflatten(1, (attention.kv_heads, -1))
    # In float32: some models' keys have a large part in common, and 16 bits would lose their differences.
    scores = torch.einsum("tkgd,skd->kgts", grouped_queries, keys.float())
    scores = soft_cap(scores, attention.score_cap)
    scores.masked_fill_(_unseen_slots(positions, last_seen, len(cache), attention.window), -torch.inf)

    probabilities = _softmax(scores, sinks).to(values.dtype)
    return torch.einsum("kgts,skd->tkgd", probabilities, values).flatten(1)


def soft_cap(values: Tensor, cap: float | None) -> Tensor:
    return (values / cap).tanh() * cap if cap else values


def _unseen_slots(positions: Tensor, last_seen: Tensor, slot_count: int, window: int | None) -> Tensor:
    """[tokens, slots]. Counting back from the last slot seen, and round the ring, gives a slot's position."""
    slots = torch.arange(slot_count, device=positions.device)
    held = last_seen[:, None] - (last_seen[:, None] - slots) % slot_count
    is_before_the_start = held < 0
    return is_before_the_start | (positions[:, None] - held >= (window or slot_count))


def _softmax(scores: Tensor, sinks: Tensor | None) -> Tensor:
    if sinks is None:
        return scores.softmax(-1)
    kv_heads, group_size, token_count, _ = scores.shape
    sink_scores = sinks.view(kv_heads, group_size, 1, 1).expand(-1, -1, token_count, 1)
    return torch.cat([scores, sink_scores], -1).softmax(-1)[..., :-1]
