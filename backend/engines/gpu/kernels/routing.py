"""Kernels that choose each token's experts, and list each expert's tokens.

A token makes PER_TOKEN *choices*. They are numbered through the step: token * PER_TOKEN + rank.
"""

import triton
import triton.language as tl

from backend.engines.gpu.kernels.rows import normalize

_LOWEST_SCORE = tl.constexpr(-1e30)
_SMALLEST_SUM = tl.constexpr(1e-20)  # so that scores of zero are not divided by zero


@triton.jit
def compute_logits(
    residual: tl.tensor,  # [tokens, WIDTH]
    norm: tl.tensor,  # [WIDTH]
    epsilon: tl.tensor,
    weights: tl.tensor,  # [EXPERTS, WIDTH], floats
    logits: tl.tensor,  # out: [tokens, EXPERTS]
    EXPERTS: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each expert and token."""
    expert = tl.program_id(0)
    token = tl.program_id(1)
    columns = tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    row = tl.load(weights + expert * WIDTH + columns, in_row, 0.0).to(tl.float32)
    stream = tl.load(residual + token * WIDTH + columns, in_row, 0.0)
    inputs = normalize(stream, norm, epsilon, columns, WIDTH)
    tl.store(logits + token * EXPERTS + expert, tl.sum(row * inputs))


@triton.jit
def choose(
    logits: tl.tensor,  # [tokens, EXPERTS]
    bias: tl.tensor,  # [EXPERTS], or None
    selection_bias: tl.tensor,  # [EXPERTS], or None
    expert_scales: tl.tensor,  # [EXPERTS], or None
    scale: tl.tensor,
    chosen: tl.tensor,  # out: [choices], the expert
    shares: tl.tensor,  # out: [choices], its weight in the token's sum
    SCORING: tl.constexpr,
    NORMALIZES: tl.constexpr,
    EXPERTS: tl.constexpr,
    PER_TOKEN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token."""
    token = tl.program_id(0)
    experts = tl.arange(0, BLOCK)
    is_real = experts < EXPERTS
    token_logits = tl.load(logits + token * EXPERTS + experts, is_real, float("-inf"))
    if bias is not None:
        token_logits += tl.load(bias + experts, is_real, 0.0)

    if SCORING == "softmax":
        exps = tl.exp(token_logits - tl.max(token_logits))
        scores = exps / tl.sum(exps)
    else:
        scores = tl.sigmoid(token_logits)

    merits = scores
    if selection_bias is not None:
        merits += tl.load(selection_bias + experts, is_real, 0.0)
    # This replaces NaN. Even a stream that has overflowed must choose experts that exist, and each only once.
    merits = tl.where(merits > _LOWEST_SCORE, merits, _LOWEST_SCORE)
    merits = tl.where(is_real, merits, float("-inf"))

    ranks = tl.full((BLOCK,), PER_TOKEN, tl.int32)
    for rank in range(PER_TOKEN):
        is_best = experts == tl.argmax(merits, 0)
        ranks = tl.where(is_best, rank, ranks)
        merits = tl.where(is_best, float("-inf"), merits)
    is_chosen = ranks < PER_TOKEN

    if NORMALIZES:
        scores /= tl.sum(tl.where(is_chosen, scores, 0.0)) + _SMALLEST_SUM
    scores *= scale
    if expert_scales is not None:
        scores *= tl.load(expert_scales + experts, is_real, 0.0)
    choices = token * PER_TOKEN + ranks
    tl.store(chosen + choices, experts, is_chosen)
    tl.store(shares + choices, scores, is_chosen)


@triton.jit(do_not_specialize=["token_count"])
def group_by_expert(
    chosen: tl.tensor,  # [choices]
    groups: tl.tensor,  # out: [experts, token_count], the choices that fell on each expert, in their order
    group_sizes: tl.tensor,  # out: [experts]
    token_count: tl.tensor,
    PER_TOKEN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each expert."""
    expert = tl.program_id(0)
    choice_count = token_count * PER_TOKEN
    size = 0
    for first_choice in range(0, choice_count, BLOCK):
        choices = first_choice + tl.arange(0, BLOCK)
        is_member = tl.load(chosen + choices, choices < choice_count, -1) == expert
        places = size + tl.cumsum(is_member.to(tl.int32), 0) - 1
        tl.store(groups + expert * token_count + places, choices, is_member)
        size += tl.sum(is_member.to(tl.int32))
    tl.store(group_sizes + expert, size)
