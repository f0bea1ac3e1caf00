"""The stages of a forward pass other than attention and the extensions. Each call does one task."""

from backend.engines.cpu.kernels.activation import activate_row, sigmoid
from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.formats.dispatch import multiply, prepare_input, read_row
from backend.engines.cpu.kernels.formats.inputs import step_inputs
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int64s
from backend.engines.cpu.kernels.records import LayerInputsRecord, MatrixRecord, Stage, Step
from backend.engines.cpu.kernels.tile import WIDEST_TILE
from backend.engines.cpu.kernels.vectors import add_to_rows, f32, rms_norm
from backend.weights.panels import LANES


@kernel
def result_of(step: Step, token: int) -> Pointer:
    """A token's row of the last product."""
    return at(floats(step.buffers.results), token * step.buffers.result_stride)


@kernel
def embed(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    hidden_size = step.buffers.hidden_size
    row_scale = read_row(stage.matrix, int64s(step.token_ids)[token], scratch)
    scale = stage.scale * row_scale
    residual = at(floats(step.buffers.residual), token * hidden_size)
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
    row_scale = read_row(stage.matrix, int64s(step.token_ids)[token], scratch) * inputs.table_scale
    for layer in range(inputs.layers):
        projected = at(result_of(step, token), layer * size)
        row = at(scratch, layer * size)
        layer_input = _layer_input_of(step, inputs, token, layer)
        for i in range(size):
            projected[i] *= inputs.projection_scale
        rms_norm(projected, size, stage.norm)
        for i in range(size):
            layer_input[i] = (projected[i] + row[i] * row_scale) * stage.scale


@kernel
def gate_layer_input(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Hands activation(result) * the layer's input to the next product."""
    layer_input = _layer_input_of(step, stage.layer_inputs, token, stage.layer)
    activate_row(stage.activation, result_of(step, token), layer_input, stage.layer_inputs.size, scratch)
    prepare_input(step, stage.matrix, token, scratch)


@kernel
def count_product_tasks(matrix: MatrixRecord) -> int:
    return (matrix.panels + WIDEST_TILE - 1) // WIDEST_TILE


@kernel
def multiply_panels(step: Step, stage: Stage, task: int, first_token: int) -> None:
    """A few panels of the matrix times the inputs of all tokens from `first_token` on, plus the bias."""
    first_panel = task * WIDEST_TILE
    panels = min(WIDEST_TILE, stage.matrix.panels - first_panel)
    first_output = first_panel * LANES
    if stage.writes_logits:
        out_stride = stage.matrix.panels * LANES
        out = at(floats(step.logits), first_output)
    else:
        out_stride = step.buffers.result_stride
        out = at(floats(step.buffers.results), first_token * out_stride + first_output)

    multiply(stage.matrix, step_inputs(step, first_token), first_panel, panels, out, out_stride)

    if stage.bias:
        bias = at(floats(stage.bias), first_output)
        add_to_rows(bias, panels * LANES, out, step.tokens - first_token, out_stride)
