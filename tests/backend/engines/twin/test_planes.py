import pytest

from backend.engines.twin.planes import PlaneFormat
from backend.weights.formats.blocks import BLOCK_FORMATS
from tests.support.blocks import random_rows


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_planes_hold_exactly_the_weights_of_the_blocks(name, blocks):
    in_file = BLOCK_FORMATS[name]
    on_card = PlaneFormat(in_file)
    columns = blocks * in_file.block_columns
    rows = random_rows(in_file, 5, columns, seed=blocks)
    planes = on_card.from_blocks(rows)
    assert planes.values.shape == on_card.empty(5, columns, "cpu").values.shape
    assert on_card.decode(planes, columns).equal(in_file.decode(rows, columns))


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_planes_are_little_larger_than_the_blocks(name):
    in_file = BLOCK_FORMATS[name]
    assert 1 <= PlaneFormat(in_file).row_bytes(4096) / in_file.row_bytes(4096) < 1.08
