"""Compiles the entry point, the format or the extension that is named on the command line."""

import sys
from importlib import import_module

import numpy as np

from backend.engines.cpu.kernels.compiler import ready_marker
from backend.engines.cpu.kernels.formats.int8 import INT8_PRODUCT, int8_product
from backend.engines.cpu.kernels.formats.table import FORMAT_KERNELS
from backend.engines.cpu.kernels.forward import forward
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.kernels.records import STAGE, STEP
from backend.weights.panels import BLOCK, SCALE_BYTES


def _compile_forward() -> None:
    forward(np.zeros(1, STEP), np.zeros(0, STAGE), np.zeros(0, np.int64), 1)
    best_tokens(np.zeros(1, np.float32), 1)


def _compile_int8_product() -> None:
    int8_product(np.zeros((0, BLOCK), np.float32), np.zeros((0, BLOCK + SCALE_BYTES), np.int8))


def _compile(name: str) -> None:
    """An entry point is compiled by calling it with no work to do."""
    formats = {kernels.entry_point: kernels for kernels in FORMAT_KERNELS.values()}
    if name in formats:
        formats[name].addresses()
    elif name == "forward":
        _compile_forward()
    elif name == INT8_PRODUCT:
        _compile_int8_product()
    else:
        import_module(f"{__package__}.{name}").KERNELS.addresses()


entry_point = sys.argv[1]
if not ready_marker(entry_point).exists():
    _compile(entry_point)
    ready_marker(entry_point).touch()
