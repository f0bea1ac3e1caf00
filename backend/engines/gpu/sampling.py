"""Draws a token where the logits are. It gives the token that `backend.generation.sampling` would.

Nothing waits for the device until the last line, so these kernels are queued while the step still runs.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from backend.engines.protocol import Draw, Penalty
from backend.errors import invalid_logits


def upload(values: Iterable[float], dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor(list(values), dtype=dtype).to(device, non_blocking=True)


def sample(logits: Tensor, penalties: Iterable[Penalty], draw: Draw) -> int:
    for penalty in penalties:
        _lower(logits, penalty)
    count = min(draw.top_k or len(logits), len(logits))
    # All three put NaN first, so that it is noticed.
    if count == 1:
        scores, tokens = logits.max(0, keepdim=True)
    else:
        scores, tokens = logits.topk(count) if count < len(logits) else logits.sort(descending=True)
        tokens = tokens.gather(0, _place_drawn(scores, draw))
    if (token := int(tokens.where(scores[:1].isfinite(), -1))) < 0:
        raise invalid_logits()
    return token


def _lower(logits: Tensor, penalty: Penalty) -> None:
    if amounts := {token: amount for token, amount in penalty.amounts.items() if token < len(logits)}:
        tokens = upload(amounts, torch.int64, logits.device)
        seen = logits[tokens]
        seen = torch.where(seen > 0, seen / penalty.factor, seen * penalty.factor)
        logits.index_copy_(0, tokens, seen - upload(amounts.values(), logits.dtype, logits.device))


def _place_drawn(scores: Tensor, draw: Draw) -> Tensor:
    weights = ((scores - scores[:1]) / draw.temperature).exp()
    running = weights.cumsum(0, dtype=torch.float64)
    last = torch.minimum((running < draw.top_p * running[-1:]).sum(), (weights[1:] >= draw.min_p).sum())[None]
    return torch.minimum((running <= draw.uniform * running.gather(0, last)).sum(), last)
