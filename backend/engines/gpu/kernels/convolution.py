"""Causal convolutions, of each channel alone.

`taps` is a tuple of [CHANNELS], the present token's last. `history` is [taps - 1, CHANNELS]: the inputs
before the step, the oldest first.

A program takes some channels of TOKENS tokens, which are at least as many as the history has rows. So only
the program with the first tokens reads those channels of the history, and it alone moves them on.
"""

import triton
import triton.language as tl

from backend.engines.gpu.kernels.rows import store_prepared


@triton.jit
def _load_inputs(
    factors: tl.tuple,
    history: tl.tensor,
    token: tl.tensor,  # negative for one before the step
    channels: tl.tensor,
    is_real: tl.tensor,
    PAST: tl.constexpr,
    CHANNELS: tl.constexpr,
    STRIDE: tl.constexpr,
) -> tl.tensor:
    """The inputs are the product of the `factors`, whose rows are STRIDE apart."""
    offsets = token * CHANNELS + channels  # from the history's end
    inputs = tl.load(history + PAST * CHANNELS + offsets, is_real & (offsets < 0), 1.0)
    for index in tl.static_range(len(factors)):
        pointers = factors[index] + token * STRIDE + channels
        inputs *= tl.load(pointers, is_real & (offsets >= 0), 1.0).to(tl.float32)
    return inputs


@triton.jit
def convolve_token(
    factors: tl.tuple,
    taps: tl.tuple,
    history: tl.tensor,
    token: tl.tensor,
    channels: tl.tensor,
    is_real: tl.tensor,
    CHANNELS: tl.constexpr,
    STRIDE: tl.constexpr,
) -> tl.tensor:
    """It is zero for the channels that are not real."""
    PAST: tl.constexpr = len(taps) - 1
    total = tl.zeros(channels.shape, tl.float32)
    for tap in tl.static_range(len(taps)):
        inputs = _load_inputs(factors, history, token - PAST + tap, channels, is_real, PAST, CHANNELS, STRIDE)
        total += inputs * tl.load(taps[tap] + channels, is_real, 0.0)
    return total


@triton.jit
def advance_history(
    factors: tl.tuple,
    history: tl.tensor,
    token_count: tl.tensor,
    channels: tl.tensor,
    is_real: tl.tensor,
    PAST: tl.constexpr,
    CHANNELS: tl.constexpr,
    STRIDE: tl.constexpr,
) -> None:
    for row in tl.static_range(PAST):
        token = token_count - PAST + row
        inputs = _load_inputs(factors, history, token, channels, is_real, PAST, CHANNELS, STRIDE)
        # Several threads may hold the same element, and none may overwrite it before all have read it.
        tl.debug_barrier()
        tl.store(history + row * CHANNELS + channels, inputs, is_real)


@triton.jit(do_not_specialize=["token_count"])
def convolve_gated(
    projected: tl.tensor,  # [tokens, input gates or output gates or values, CHANNELS]
    taps: tl.tuple,
    bias: tl.tensor,  # [CHANNELS], or None
    history: tl.tensor,
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    token_count: tl.tensor,
    CHANNELS: tl.constexpr,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    TOKENS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each TOKENS tokens and BLOCK of channels."""
    STRIDE: tl.constexpr = 3 * CHANNELS
    first_token = tl.program_id(0) * TOKENS
    channels = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    is_real = channels < CHANNELS
    factors = (projected, projected + 2 * CHANNELS)

    for token in range(first_token, tl.minimum(first_token + TOKENS, token_count)):
        output_gates = tl.load(projected + token * STRIDE + CHANNELS + channels, is_real, 0.0).to(tl.float32)
        convolved = convolve_token(factors, taps, history, token, channels, is_real, CHANNELS, STRIDE)
        if bias is not None:
            convolved += tl.load(bias + channels, is_real, 0.0)
        store_prepared(out, token, channels, output_gates * convolved, OUT_WIDTH, ROTATE)

    if first_token == 0:
        advance_history(factors, history, token_count, channels, is_real, len(taps) - 1, CHANNELS, STRIDE)
