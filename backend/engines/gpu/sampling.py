"""Draws a token where the logits are. It is the token that `backend.generation.sampling` would draw.

Only reading that token waits for the device, so all the work before it is queued while the step still runs.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from backend.engines.protocol import Draw, Penalty
from backend.errors import invalid_logits

_NO_TOKEN = -1


def upload(values: Iterable[float], dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor(list(values), dtype=dtype).to(device, non_blocking=True)


def sample(logits: Tensor, penalties: Iterable[Penalty], draw: Draw) -> int:
    """Changes `logits` in place."""
    for penalty in penalties:
        _apply_penalty(logits, penalty)

    scores, candidates = _best_first(logits, draw.top_k)
    drawn = candidates
    if len(candidates) > 1:
        drawn = candidates.gather(0, _drawn_rank(scores, draw))

    # Whether the logits are sound is folded into the token, so that one read from the device tells both.
    token = int(drawn.where(scores[:1].isfinite(), _NO_TOKEN))
    if token == _NO_TOKEN:
        raise invalid_logits()
    return token


def _apply_penalty(logits: Tensor, penalty: Penalty) -> None:
    amounts = {token: amount for token, amount in penalty.amounts.items() if token < len(logits)}
    if not amounts:
        return
    tokens = upload(amounts.keys(), torch.int64, logits.device)
    scores = logits[tokens]
    scaled = torch.where(scores > 0, scores / penalty.factor, scores * penalty.factor)
    logits.index_copy_(0, tokens, scaled - upload(amounts.values(), logits.dtype, logits.device))


def _best_first(logits: Tensor, top_k: int) -> tuple[Tensor, Tensor]:
    """The scores and the tokens that top-k leaves. Each way puts a NaN first, where it is noticed."""
    count = min(top_k or len(logits), len(logits))
    if count == 1:
        return logits.max(0, keepdim=True)
    if count < len(logits):
        return logits.topk(count)
    return logits.sort(descending=True)


def _drawn_rank(scores: Tensor, draw: Draw) -> Tensor:
    """The index into `scores` that the random number picks, among those that top-p and min-p leave."""
    weights = ((scores - scores[:1]) / draw.temperature).exp()  # the best token's is 1
    cumulative = weights.cumsum(0, dtype=torch.float64)
    last_within_top_p = (cumulative < draw.top_p * cumulative[-1:]).sum()
    last_within_min_p = (weights[1:] >= draw.min_p).sum()
    last_kept = torch.minimum(last_within_top_p, last_within_min_p)[None]

    kept_weight = cumulative.gather(0, last_kept)
    rank = (cumulative <= draw.uniform * kept_weight).sum()
    return torch.minimum(rank, last_kept)
