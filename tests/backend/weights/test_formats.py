"""What every weight format promises."""

import pytest
import torch

from backend.weights.formats.block_int8 import BLOCK_INT8
from backend.weights.formats.floats import BFLOAT16, FLOAT16, FLOAT32
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mxfp4 import MXFP4
from backend.weights.panels import whole_panels
from tests.support.models import relative_error

# Each with the error that its rounding allows, as a share of the values' spread.
FORMATS = {FLOAT32: 1e-6, FLOAT16: 0.001, BFLOAT16: 0.003, INT8: 0.01, BLOCK_INT8: 0.007, MXFP4: 0.2}
SHAPES = [(1, 3), (16, 64), (37, 72), (130, 200)]

pytestmark = [
    pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name),
    pytest.mark.parametrize(("rows", "columns"), SHAPES),
]


def random(rows, columns):
    return torch.randn(rows, columns, generator=torch.Generator().manual_seed(rows))


def test_it_takes_the_bytes_that_it_says(format, rows, columns):
    encoded = format.encode(random(rows, columns))
    scale_bytes = 0 if encoded.scales is None else encoded.scales.nbytes
    assert format.empty(rows, columns, "cpu").values.shape == encoded.values.shape
    assert format.prepare_inputs(random(1, columns)).shape == (1, format.stored_columns(columns))
    assert encoded.values.nbytes + scale_bytes == rows * format.row_bytes(columns)
    assert format.pack_panels(encoded).nbytes == whole_panels(rows) * format.row_bytes(columns)


def test_it_decodes_to_nearly_the_original(format, rows, columns):
    weight = random(rows, columns)
    assert relative_error(format.decode(format.encode(weight), columns), weight) < FORMATS[format]


def test_its_product_is_that_of_the_decoded_matrix(format, rows, columns):
    encoded = format.encode(random(rows, columns))
    inputs = random(5, columns)
    found = format.multiply(format.prepare_inputs(inputs), encoded)
    assert relative_error(found, inputs @ format.decode(encoded, columns).T) < 1e-5
