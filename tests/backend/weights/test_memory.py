from types import SimpleNamespace

import pytest

from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.int8 import INT8
from backend.weights.memory import estimated_weight_bytes

FOUR_BITS_AND_SCALES = SimpleNamespace(row_bytes=lambda columns: columns // 32 * 18)


@pytest.mark.parametrize(("format", "gigabytes"), [(BFLOAT16, 14), (INT8, 7), (FOUR_BITS_AND_SCALES, 3.94)])
def test_the_size_of_a_7b_model_follows_from_its_format(format, gigabytes):
    assert estimated_weight_bytes(7 * 10**9, format) == pytest.approx(gigabytes * 1e9, rel=0.01)
