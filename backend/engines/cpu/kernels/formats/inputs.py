"""The inputs of a product, in the form that its matrix's format wants: a step's tokens, or an expert's."""

from typing import NamedTuple

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.pointers import Pointer, at, int8s
from backend.engines.cpu.kernels.records import Step

FLOAT_BYTES = 4


class Inputs(NamedTuple):
    rows: int
    values: Pointer  # to the first row's bytes
    stride: int  # in bytes, since each format has its own type


@kernel
def row_address(inputs: Inputs, row: int) -> Pointer:
    return at(inputs.values, row * inputs.stride)


@kernel
def some_rows(inputs: Inputs, first: int, stop: int) -> Inputs:
    return Inputs(stop - first, row_address(inputs, first), inputs.stride)


@kernel
def step_inputs(step: Step, first_token: int) -> Inputs:
    """A row for each token from `first_token` on."""
    stride = step.buffers.input_stride
    return Inputs(step.tokens - first_token, at(int8s(step.buffers.inputs), first_token * stride), stride)
