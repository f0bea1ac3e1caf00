"""Times the CPU engine's matrix product in each weight format, on one core.

    python -m benchmarks.products

The matrix has the size of a layer's experts in a 20B model, so that its weights come from main memory.
"""

import time
from typing import Any

import numba
import numpy as np
import torch

from backend.engines.cpu.kernels.formats import dispatch
from backend.engines.cpu.kernels.formats.inputs import Inputs
from backend.engines.cpu.kernels.pointers import at, int8s
from backend.engines.cpu.kernels.records import MatrixRecord
from backend.engines.cpu.kernels.tile import WIDEST_TILE
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import Format
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mxfp4 import MXFP4
from backend.weights.panels import LANES

COLUMNS = 2880
EXPERT_ROWS = 5760
EXPERTS = 32
TOKEN_COUNTS = (1, 4, 16, 64)
ROUNDS = 5
_ROW_GAP = 16  # floats, as in the engine's working memory


@numba.njit
def _multiply(matrix: MatrixRecord, activations: Any, prepared: Any, scales: Any, out: Any) -> None:
    inputs = Inputs(len(activations), int8s(at(prepared, 0)), prepared.strides[0], at(scales, 0))
    for token in range(len(activations)):
        dispatch.prepare_row(matrix, at(activations[token], 0), inputs, token)
    for panel in range(0, matrix.panels, WIDEST_TILE):
        dispatch.multiply(matrix, inputs, panel, np.intp(WIDEST_TILE), at(out, 0), out.shape[1])


def _seconds(format: Format, weights: torch.Tensor, tokens: int) -> float:
    matrix = MatrixRecord(
        format=dispatch.FORMAT_CODES[format.name],
        weights=weights.data_ptr(),
        panels=EXPERTS * EXPERT_ROWS // LANES,
        columns=COLUMNS,
        stored_columns=format.stored_columns(COLUMNS),
    )
    activations = torch.randn(tokens, 2 * matrix.stored_columns).numpy()
    prepared = np.zeros((tokens, matrix.stored_columns + _ROW_GAP), np.float32)
    scales = np.zeros(tokens, np.float32)
    out = np.zeros((tokens, WIDEST_TILE * LANES), np.float32)

    start = time.perf_counter()
    _multiply(matrix, activations, prepared, scales, out)
    return time.perf_counter() - start


def main() -> None:
    torch.manual_seed(0)
    expert = torch.randn(EXPERT_ROWS, COLUMNS)
    formats: tuple[Format, ...] = (BFLOAT16, INT8, MXFP4)
    weights = {each: each.pack_panels(each.encode(expert)).flatten().repeat(EXPERTS) for each in formats}

    print("tokens  format         ms    GB/s  billion products/s")
    for tokens in TOKEN_COUNTS:
        # The formats take turns, so that a busy moment does not fall on one of them alone.
        rounds = [[_seconds(each, weights[each], tokens) for each in formats] for _ in range(ROUNDS)]
        for format, seconds in zip(formats, np.min(rounds, axis=0), strict=True):
            bandwidth = weights[format].nbytes / seconds / 1e9
            products = tokens * EXPERTS * expert.numel() / seconds / 1e9
            print(f"{tokens:6}  {format.name:9}{seconds * 1000:8.1f}{bandwidth:8.1f}{products:10.1f}")


if __name__ == "__main__":
    main()
