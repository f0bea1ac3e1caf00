"""The stages of a forward pass other than attention. Each call does one task."""

from typing import Any

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.int8 import multiply, quantize, rotate
from backend.engines.cpu.kernels.pointers import at, floats, from_bits, int8s, int16s, int64s
from backend.engines.cpu.kernels.tile import bfloat16_panels
from backend.engines.cpu.kernels.vectors import exp, f32, rms_norm
from backend.weights.panels import LANES, SCALE_BYTES


@kernel
def embed(state: Any, stage: Any, token: int, scratch: Any) -> None:
    row = int64s(state.token_ids)[token]
    width = stage.width
    panel = row // LANES
    lane = row % LANES
    scale = state.embedding_scale
    if state.int8:
        weights = at(int8s(stage.weights), panel * LANES * (width + SCALE_BYTES))
        for i in range(width):
            scratch[i] = weights[(i // 2 * LANES + lane) * 2 + i % 2]
        rotate(scratch, width)
        scale *= floats(at(weights, LANES * width))[lane] * f32(0.125)
    else:
        halves = at(int16s(stage.weights), panel * LANES * width)
        for i in range(width):
            scratch[i] = from_bits(halves[i * LANES + lane] << 16)
    stream = at(floats(state.stream), token * state.hidden)
    output = at(floats(state.outputs), token * state.output_stride)
    for i in range(state.hidden):
        stream[i] = scratch[i] * scale
        output[i] = 0


@kernel
def hand_to_product(state: Any, stage: Any, token: int, values: Any, count: int) -> None:
    """Makes `values` one token's input to the product that comes next."""
    if state.int8:
        row = at(int16s(state.inputs), token * state.input_stride)
        floats(state.input_scales)[token] = quantize(values, count, stage.width, row)
    else:
        unquantized = at(floats(state.inputs), token * state.input_stride)
        for i in range(count):
            unquantized[i] = values[i]


@kernel
def add_and_normalize(state: Any, stage: Any, token: int, scratch: Any) -> None:
    """Adds the last product to the residual stream. Gemma normalises that product too."""
    stream = at(floats(state.stream), token * state.hidden)
    output = at(floats(state.outputs), token * state.output_stride)
    if stage.second_norm:
        rms_norm(output, floats(stage.second_norm), state.hidden, state.epsilon)
    scale = state.residual_scale
    for i in range(state.hidden):
        scratch[i] = stream[i] = stream[i] + output[i] * scale
    rms_norm(scratch, floats(stage.norm), state.hidden, state.epsilon)
    hand_to_product(state, stage, token, scratch, state.hidden)


@kernel
def activate(state: Any, stage: Any, token: int, scratch: Any) -> None:
    gate = at(floats(state.outputs), token * state.output_stride)
    up = at(gate, state.up_start)
    # SiLU and the tanh form of GELU are both x times the sigmoid of a polynomial in x.
    linear, cubic = (f32(1.5957691), f32(0.07135482)) if state.uses_gelu else (f32(1), f32(0))
    for i in range(state.intermediate):
        x = gate[i]
        scratch[i] = x * up[i] / (f32(1) + exp(-x * (linear + cubic * x * x)))
    hand_to_product(state, stage, token, scratch, state.intermediate)


@kernel
def multiply_panels(state: Any, stage: Any, first_token: int, first_panel: int, panels: int) -> None:
    tokens = state.tokens - first_token
    width = stage.width
    column = first_panel * LANES
    if stage.is_last:
        out = at(floats(state.logits), column)
        stride = state.logit_stride
    else:
        stride = state.output_stride
        out = at(floats(state.outputs), first_token * stride + column)
    step = state.input_stride
    offset = first_token * state.input_stride
    if state.int8:
        weights = at(int8s(stage.weights), column * (width + SCALE_BYTES))
        scales = at(floats(state.input_scales), first_token)
        multiply(tokens, panels, weights, at(int16s(state.inputs), offset), step, scales, width, out, stride)
    else:
        halves = at(int16s(stage.weights), column * width)
        inputs = at(floats(state.inputs), offset)
        bfloat16_panels(tokens, panels, halves, LANES * width, inputs, step, width, out, stride)
    if stage.bias:
        bias = at(floats(stage.bias), column)
        for token in range(tokens):
            row = at(out, token * stride)
            for i in range(panels * LANES):
                row[i] += bias[i]
