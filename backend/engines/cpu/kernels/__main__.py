"""Compiles the entry point named on the command line, by calling it with no work to do."""

import sys

import numpy as np

from backend.engines.cpu.kernels.compiler import ready_marker
from backend.engines.cpu.kernels.formats.int8 import int8_product
from backend.engines.cpu.kernels.forward import forward
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.kernels.records import STAGE, STEP
from backend.weights.panels import BLOCK, SCALE_BYTES


def _compile_forward() -> None:
    forward(np.zeros(1, STEP), np.zeros(0, STAGE), np.zeros(0, np.int64), 1)
    best_tokens(np.zeros(1, np.float32), 1)


def _compile_int8_product() -> None:
    int8_product(np.zeros((0, BLOCK), np.float32), np.zeros((0, BLOCK + SCALE_BYTES), np.int8))


_COMPILERS = {"forward": _compile_forward, "int8_product": _compile_int8_product}

entry_point = sys.argv[1]
if not ready_marker(entry_point).exists():
    _COMPILERS[entry_point]()
    ready_marker(entry_point).touch()
