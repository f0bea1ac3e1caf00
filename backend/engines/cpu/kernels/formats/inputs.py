"""The inputs of a product, in the form that its matrix's format wants: a step's tokens, or an expert's."""

from typing import NamedTuple

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.records import Address, Step

FLOAT_BYTES = 4


class Inputs(NamedTuple):
    rows: int
    values: Address  # of the first row
    stride: int  # in bytes, since each format has its own type
    scales: Address  # float32 [row], where the format quantises its inputs


@kernel
def row_address(inputs: Inputs, row: int) -> Address:
    return inputs.values + row * inputs.stride


@kernel
def some_rows(inputs: Inputs, first: int, stop: int) -> Inputs:
    scales = inputs.scales + first * FLOAT_BYTES
    return Inputs(stop - first, row_address(inputs, first), inputs.stride, scales)


@kernel
def step_inputs(step: Step, first_token: int) -> Inputs:
    """A row for each token from `first_token` on."""
    buffers = step.buffers
    every_token = Inputs(
        step.tokens, buffers.inputs, buffers.input_stride * FLOAT_BYTES, buffers.input_scales
    )
    return some_rows(every_token, first_token, step.tokens)
