"""Times the CPU engine's matrix product in each weight format, on one core.

    python -m benchmarks.products [FORMAT...]

The matrix is too large for the processor's caches, so its weights come from main memory.
"""

import argparse
import time
from typing import Any

import numba
import numpy as np
import torch

from backend.engines.cpu.kernels.formats.dispatch import PRODUCT_SCRATCH_BYTES
from backend.engines.cpu.kernels.formats.table import FORMAT_KERNELS
from backend.engines.cpu.kernels.pointers import at, call_address
from backend.engines.cpu.kernels.tile import CACHE_LINE, WIDEST_TILE
from backend.engines.cpu.workspace import aligned_zeros
from backend.weights.formats.block_int8 import BLOCK_INT8
from backend.weights.formats.blocks import BLOCK_FORMATS
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import EncodedRows, Format
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mxfp4 import MXFP4
from backend.weights.panels import LANES

COLUMNS = 2048
TILES = 2048
TOKEN_COUNTS = (1, 2, 4, 8, 24, 96)
ROUNDS = 5
_TILE_OUTPUTS = WIDEST_TILE * LANES
_ALL_FORMATS: list[Format] = [BFLOAT16, INT8, BLOCK_INT8, MXFP4, *BLOCK_FORMATS.values()]
_FORMATS = {format.name: format for format in _ALL_FORMATS}


@numba.njit
def _multiply(kernels: Any, weights: Any, activations: Any, inputs: Any, out: Any, scratch: Any) -> None:
    tokens = len(activations)
    stride = inputs.shape[1]
    for token in range(tokens):
        call_address(kernels.prepare_input, (at(activations[token], 0), COLUMNS, at(inputs[token], 0)))
    for tile in weights:
        operands = (at(tile, 0), WIDEST_TILE, COLUMNS, at(inputs, 0), stride, tokens)
        call_address(kernels.multiply, (*operands, at(out, 0), _TILE_OUTPUTS, at(scratch, 0)))


def _weights_in(format: Format) -> Any:
    """Bytes [tile, its bytes]. The time does not depend on their values."""
    if format.name in BLOCK_FORMATS:
        rows = EncodedRows(torch.full((_TILE_OUTPUTS, format.row_bytes(COLUMNS)), 33, dtype=torch.uint8))
    else:
        rows = format.encode(torch.randn(_TILE_OUTPUTS, COLUMNS))
    tile = format.pack_panels(rows).view(torch.uint8).flatten().numpy()
    weights = aligned_zeros(TILES * len(tile), np.uint8).reshape(TILES, -1)
    weights[:] = tile
    return weights


def _seconds(format: Format, weights: Any, tokens: int) -> float:
    kernels = FORMAT_KERNELS[format.name]
    addresses = kernels.addresses()
    activations = torch.randn(tokens, COLUMNS).numpy()
    lines = kernels.input_bytes(COLUMNS) // CACHE_LINE + 1 | 1  # odd, as in the engine's working memory
    inputs = aligned_zeros(tokens * lines * CACHE_LINE, np.int8).reshape(tokens, -1)
    out = aligned_zeros(tokens * _TILE_OUTPUTS, np.float32)
    scratch = aligned_zeros(PRODUCT_SCRATCH_BYTES, np.int8)

    start = time.perf_counter()
    _multiply(addresses, weights, activations, inputs, out, scratch)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(_FORMATS))
    names = parser.parse_args().formats or list(_FORMATS)
    if unknown := set(names) - set(_FORMATS):
        parser.error(f"there is no format {min(unknown)}")
    weights = {_FORMATS[name]: _weights_in(_FORMATS[name]) for name in names}

    print("tokens  format           ms    GB/s  billion products/s")
    for tokens in TOKEN_COUNTS:
        # The formats take turns, so that a busy moment does not fall on one of them alone.
        rounds = [[_seconds(*each, tokens) for each in weights.items()] for _ in range(ROUNDS)]
        for format, seconds in zip(weights, np.min(rounds, axis=0), strict=True):
            bandwidth = weights[format].nbytes / seconds / 1e9
            products = tokens * TILES * _TILE_OUTPUTS * COLUMNS / seconds / 1e9
            print(f"{tokens:6}  {format.name:11}{seconds * 1000:8.1f}{bandwidth:8.1f}{products:10.1f}")


if __name__ == "__main__":
    main()
