"""The Triton kernels for each weight format. Importing this module imports Triton."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from backend.engines.gpu.kernels import int8
from backend.weights.formats.floats import BFLOAT16, FLOAT16, FLOAT32
from backend.weights.formats.format import EncodedRows, Format
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mxfp4 import MXFP4

# From prepared inputs, a matrix and its bias, to the outputs.
Product = Callable[[Tensor, EncodedRows, Tensor | None], Tensor]


@dataclass(frozen=True, kw_only=True)
class FormatKernels:
    """Where a kernel is None, the format's own torch code does the work."""

    rotates_inputs: bool = False  # the kernels' counterpart of `Format.prepare_inputs`
    multiply_one: Product | None = None  # for a single token
    multiply_few: Product | None = None  # for a short prompt
    # For a long prompt: the floats by which cuBLAS multiplies the prepared inputs.
    unpack: Callable[[EncodedRows, torch.dtype], Tensor] | None = None


FORMAT_KERNELS: dict[Format, FormatKernels] = {
    BFLOAT16: FormatKernels(),
    FLOAT16: FormatKernels(),
    FLOAT32: FormatKernels(),
    INT8: FormatKernels(
        rotates_inputs=True,
        multiply_one=int8.multiply_one,
        multiply_few=int8.multiply_few,
        unpack=int8.unpack,
    ),
    MXFP4: FormatKernels(),  # only experts have it, and their kernels read every format
}
