"""The MXFP4 kernels on their own. Whole models in the format are in `weights/test_quantised_files.py`."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
import torch

from backend.engines.cpu.kernels.compiler import cpu_features
from backend.engines.cpu.kernels.formats import mxfp4
from backend.engines.cpu.kernels.formats.inputs import Inputs
from backend.engines.cpu.kernels.pointers import at, int8s
from backend.engines.cpu.kernels.records import MatrixRecord
from backend.weights.formats.format import EncodedRows
from backend.weights.formats.mxfp4 import MXFP4
from backend.weights.panels import LANES, whole_panels


@numba.njit
def run_kernels(matrix, activations, prepared, scales, products, rows):
    inputs = Inputs(len(activations), int8s(at(prepared, 0)), prepared.strides[0], at(scales, 0))
    for token in range(len(activations)):
        mxfp4.prepare_input(matrix, at(activations[token], 0), inputs, token)
    mxfp4.multiply(matrix, inputs, np.intp(0), matrix.panels, at(products, 0), products.shape[1])
    for row in range(len(rows)):
        mxfp4.read_row(matrix, row, at(rows[row], 0))


def products_and_rows(encoded, activations):
    tokens, columns = activations.shape
    rows = whole_panels(len(encoded))
    panels = MXFP4.pack_panels(encoded)
    stored_columns = MXFP4.stored_columns(columns)
    matrix = MatrixRecord(0, panels.data_ptr(), rows // LANES, columns, stored_columns)
    with_room = np.pad(activations.numpy(), [(0, 0), (0, stored_columns)], constant_values=np.nan)
    prepared = np.empty((tokens, stored_columns), np.int16)
    products = np.empty((tokens, rows), np.float32)
    decoded = np.empty((len(encoded), columns), np.float32)
    run_kernels(matrix, with_room, prepared, np.empty(tokens, np.float32), products, decoded)
    return torch.from_numpy(products[:, : len(encoded)]), torch.from_numpy(decoded)


@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (16, 32), (37, 72), (50, 320)])
def test_the_kernels_equal_their_torch_twin(rows, columns):
    torch.manual_seed(0)
    encoded = MXFP4.encode(torch.randn(rows, columns) * torch.randn(rows, columns).exp())
    weight = MXFP4.decode(encoded, columns)
    for tokens in (1, 2, 7, 8, 23):
        activations = torch.randn(tokens, columns) * 10.0 ** torch.randint(-3, 4, (tokens, 1))
        products, decoded = products_and_rows(encoded, activations)
        assert decoded.equal(weight)
        half_a_step = activations.abs().amax(1, keepdim=True) / 2**15
        assert ((products - activations @ weight.T).abs() <= half_a_step * weight.abs().sum(1)).all()


def test_the_kernels_overflow_for_no_weights():
    sixes = torch.tensor([[0x77], [0xFF]], dtype=torch.uint8).expand(2, 32).contiguous()
    encoded = EncodedRows(sixes, torch.full((2, 2), 127, dtype=torch.uint8))
    products, _rows = products_and_rows(encoded, torch.ones(1, 64))
    assert products[0].tolist() == pytest.approx([6 * 64, -6 * 64])


def test_the_kernels_show_a_broken_activation():
    activations = torch.zeros(3, 40)
    activations[0, 5] = torch.inf
    activations[1, 39] = torch.nan
    products, _rows = products_and_rows(MXFP4.encode(torch.ones(2, 40)), activations)
    assert products[:2].isnan().all()
    assert products[2].tolist() == [0, 0]


@pytest.mark.parametrize(("cpu", "features"), [("generic", ""), ("haswell", "+avx2,+fma")])
def test_on_a_simpler_processor(cpu, features):
    if features and "avx512bw" not in cpu_features():
        pytest.skip("this processor either takes that path anyway, or cannot run it")
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", __file__, "-k", "test_the_kernels"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
