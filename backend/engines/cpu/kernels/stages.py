"""The stages of a forward pass other than attention. Each call does one task."""

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.formats.dispatch import multiply, prepare_input, read_row
from backend.engines.cpu.kernels.formats.inputs import step_inputs
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int64s
from backend.engines.cpu.kernels.records import Activation, MatrixRecord, Stage, Step
from backend.engines.cpu.kernels.tile import WIDEST_TILE
from backend.engines.cpu.kernels.vectors import exp, f32, rms_norm
from backend.weights.panels import LANES

# The tanh form of GELU is x * sigmoid(a * x + b * x³), with a = 2 * sqrt(2 / pi) and b = 0.044715 * a.
_GELU_LINEAR = 1.5957691
_GELU_CUBIC = 0.07135482


@kernel
def embed(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    hidden_size = stage.matrix.columns
    row_scale = read_row(stage.matrix, int64s(step.token_ids)[token], scratch)
    scale = stage.scale * row_scale
    residual = at(floats(step.buffers.residual), token * hidden_size)
    for i in range(hidden_size):
        residual[i] = scratch[i] * scale


@kernel
def add_and_normalize(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Adds the last result to the residual stream, and hands the normalised stream to the next product."""
    hidden_size = stage.matrix.columns
    residual = at(floats(step.buffers.residual), token * hidden_size)
    if stage.adds_result:
        result = at(floats(step.buffers.results), token * step.buffers.result_stride)
        if stage.result_norm.weights:
            rms_norm(result, hidden_size, stage.result_norm)
        scale = stage.scale
        for i in range(hidden_size):
            residual[i] += result[i] * scale

    for i in range(hidden_size):
        scratch[i] = residual[i]
    rms_norm(scratch, hidden_size, stage.norm)
    prepare_input(step, stage.matrix, token, scratch)


@kernel
def activate(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Hands activation(gate) * up to the next product."""
    gate = at(floats(step.buffers.results), token * step.buffers.result_stride)
    up = at(gate, stage.up_start)
    # SiLU is x * sigmoid(x), so one loop serves both activations.
    is_gelu = stage.activation == Activation.GELU_TANH.value
    linear = f32(_GELU_LINEAR) if is_gelu else f32(1)
    cubic = f32(_GELU_CUBIC) if is_gelu else f32(0)
    for i in range(stage.matrix.columns):
        x = gate[i]
        scratch[i] = x * up[i] / (f32(1) + exp(-x * (linear + cubic * x * x)))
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
        for token in range(step.tokens - first_token):
            row = at(out, token * out_stride)
            for i in range(panels * LANES):
                row[i] += bias[i]
