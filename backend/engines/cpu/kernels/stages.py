"""The stages of a forward pass other than attention and the extensions. Each call does one task."""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.activation import activate_row, sigmoid
from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.formats.dispatch import multiply, prepare_input, read_row
from backend.engines.cpu.kernels.formats.inputs import some_rows, step_inputs
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int64s
from backend.engines.cpu.kernels.records import LayerInputsRecord, MatrixRecord, Stage, Step
from backend.engines.cpu.kernels.shares import count_shares, share_of
from backend.engines.cpu.kernels.vectors import add_to_rows, f32, rms_norm
from backend.weights.panels import LANES


@kernel
def result_of(step: Step, token: int) -> Pointer:
    """A token's row of the last product."""
    return at(floats(step.buffers.results), token * step.buffers.result_stride)


@kernel
def _picture_embeddings_of(step: Step, token: int) -> Any:
    """Their address, or 0 for a token of text."""
    return int64s(step.picture_embeddings)[token] if step.picture_embeddings else 0


@kernel
def embed(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    hidden_size = step.buffers.hidden_size
    residual = at(floats(step.buffers.residual), token * hidden_size)
    of_picture = _picture_embeddings_of(step, token)
    if of_picture:
        for i in range(hidden_size):
            residual[i] = floats(of_picture)[i]
        return

    read_row(stage.matrix, int64s(step.token_ids)[token], scratch)
    scale = stage.scale
    for i in range(hidden_size):
        residual[i] = scratch[i] * scale


@kernel
def add_and_normalize(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Adds the last result to the residual stream, and hands the normalised stream to the next product."""
    hidden_size = step.buffers.hidden_size
    residual = at(floats(step.buffers.residual), token * hidden_size)
    if stage.adds_result:
        result = result_of(step, token)
        if stage.result_norm.weights:
            rms_norm(result, hidden_size, stage.result_norm)
        scale = stage.scale
        for i in range(hidden_size):
            residual[i] += result[i] * scale

    of_picture = _picture_embeddings_of(step, token)
    if of_picture and 0 < stage.picture_depth < step.picture_depths:
        deeper = at(floats(of_picture), stage.picture_depth * hidden_size)
        for i in range(hidden_size):
            residual[i] += deeper[i]

    stream_scale = floats(stage.stream_scale)[0] if stage.stream_scale else f32(1)
    for i in range(hidden_size):
        residual[i] *= stream_scale
        scratch[i] = residual[i]
    if stage.norm.weights:
        rms_norm(scratch, hidden_size, stage.norm)
    prepare_input(step, stage.matrix, token, scratch)


@kernel
def activate(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Hands activation(gate) * up to the next product."""
    size = stage.matrix.columns
    result = result_of(step, token)
    activate_row(stage.activation, result, at(result, stage.up_start), size, scratch)
    if stage.output_gate_at:
        output_gate = sigmoid(result[stage.output_gate_at])
        for i in range(size):
            scratch[i] *= output_gate
    prepare_input(step, stage.matrix, token, scratch)


@kernel
def set_aside(step: Step, token: int) -> None:
    result = result_of(step, token)
    aside = at(floats(step.buffers.set_aside), token * step.buffers.hidden_size)
    for i in range(step.buffers.hidden_size):
        aside[i] = result[i]


@kernel
def add_shared_expert(step: Step, stage: Stage, token: int) -> None:
    """Adds what was set aside to the result."""
    hidden_size = step.buffers.hidden_size
    result = result_of(step, token)
    aside = at(floats(step.buffers.set_aside), token * hidden_size)
    if stage.result_norm.weights:
        rms_norm(result, hidden_size, stage.result_norm)
    if stage.norm.weights:
        rms_norm(aside, hidden_size, stage.norm)
    for i in range(hidden_size):
        result[i] += aside[i]


@kernel
def _layer_input_of(step: Step, inputs: LayerInputsRecord, token: int, layer: int) -> Pointer:
    return at(floats(step.buffers.layer_inputs), (token * inputs.layers + layer) * inputs.size)


@kernel
def embed_per_layer(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Joins the result with the token's row of the table, and leaves each layer's part as its input."""
    inputs = stage.layer_inputs
    size = inputs.size
    read_row(stage.matrix, int64s(step.token_ids)[token], scratch)
    for layer in range(inputs.layers):
        projected = at(result_of(step, token), layer * size)
        row = at(scratch, layer * size)
        layer_input = _layer_input_of(step, inputs, token, layer)
        for i in range(size):
            projected[i] *= inputs.projection_scale
        rms_norm(projected, size, stage.norm)
        for i in range(size):
            layer_input[i] = (projected[i] + row[i] * inputs.table_scale) * stage.scale


@kernel
def gate_layer_input(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Hands activation(result) * the layer's input to the next product."""
    layer_input = _layer_input_of(step, stage.layer_inputs, token, stage.layer)
    activate_row(stage.activation, result_of(step, token), layer_input, stage.layer_inputs.size, scratch)
    prepare_input(step, stage.matrix, token, scratch)


@kernel
def count_product_tasks(step: Step, matrix: MatrixRecord, first_token: int) -> Any:
    return count_shares(matrix.panels, step.tokens - first_token, step.threads.size)


@kernel
def multiply_panels(step: Step, stage: Stage, task: int, first_token: int, scratch: Pointer) -> None:
    """A few panels of the matrix times the inputs of some tokens from `first_token` on, plus the bias."""
    matrix = stage.matrix
    share = share_of(task, matrix.panels, step.tokens - first_token, step.threads.size)
    if stage.writes_logits:
        out_stride = matrix.panels * LANES
        out = at(floats(step.logits), share.first_row * out_stride)
    else:
        out_stride = step.buffers.result_stride
        out = result_of(step, first_token + share.first_row)

    inputs = some_rows(step_inputs(step, first_token), share.first_row, share.stop_row)
    multiply(matrix, np.intp(0), share.first_panel, share.stop_panel, inputs, out, out_stride, scratch)

    if stage.bias:
        first = share.first_panel * LANES
        count = share.stop_panel * LANES - first
        add_to_rows(at(floats(stage.bias), first), count, at(out, first), inputs.rows, out_stride)
