"""Compiles the entry point named on the command line, by calling it with no work to do."""

import sys

import numpy as np

from backend.engines.cpu.kernels.compiler import ready_marker
from backend.engines.cpu.kernels.forward import forward
from backend.engines.cpu.kernels.int8 import int8_product
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.kernels.records import PASS, STAGE
from backend.weights.panels import BLOCK, SCALE_BYTES

if not ready_marker(sys.argv[1]).exists():
    if sys.argv[1] == "forward":
        forward(np.zeros(1, PASS), np.zeros(0, STAGE), np.zeros(0, np.int64), 1)
        best_tokens(np.zeros(1, np.float32), 1)
    else:
        int8_product(np.zeros((0, BLOCK), np.float32), np.zeros((0, BLOCK + SCALE_BYTES), np.int8))
    ready_marker(sys.argv[1]).touch()
