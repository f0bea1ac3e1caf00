"""Whole models whose matrices, and the parts of one matrix, are in different block formats."""

from functools import partial
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig

from backend.architectures.describe import describe
from backend.engines.cpu import runner
from backend.engines.cpu.kernels.shares import count_shares, share_of
from backend.engines.cpu.kernels.tile import WIDEST_TILE
from backend.engines.cpu.start import kernels_for
from backend.engines.protocol import Mark
from backend.weights.formats.block_int8 import BLOCK_INT8
from backend.weights.formats.choice import NATIVE_FORMATS
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mixed import format_of_parts
from tests.support.blocks import checkpoint_in
from tests.support.cpu import start_on_random_weights
from tests.support.models import relative_error
from tests.support.twin import twin_logits
from tests.support.uneven_steps import TOKENS, in_uneven_steps

# The keys and the values have 32 rows each, so a wide tile has panels of several formats.
SIZES = {
    "hidden_size": 256,
    "num_attention_heads": 16,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "intermediate_size": 512,
    "vocab_size": 267,
    "num_hidden_layers": 2,
    "tie_word_embeddings": False,
}
DENSE = describe(AutoConfig.for_model("llama", **SIZES).to_dict())
# Every token takes all experts, so that rounding decides no choice.
SPARSE = describe(
    AutoConfig.for_model("mixtral", num_local_experts=2, num_experts_per_tok=2, **SIZES).to_dict()
)


def every_format(architecture):
    kinds = cycle([*NATIVE_FORMATS.values(), BLOCK_INT8, INT8, BFLOAT16])
    return {
        matrix: BFLOAT16
        if matrix.stays_float
        else format_of_parts(matrix, [next(kinds) for _ in matrix.parts])
        for matrix in architecture.matrices()
    }


@pytest.mark.parametrize("architecture", [DENSE, SPARSE], ids=["dense", "experts"])
def test_it_matches_the_twin_and_no_step_size_or_thread_count_changes_a_bit(architecture, monkeypatch):
    formats = every_format(architecture)
    checkpoint = checkpoint_in(architecture, formats, spread=0.05)
    start = partial(start_on_random_weights, architecture, formats, checkpoint=checkpoint)
    engine = start()
    found = in_uneven_steps(engine)
    assert relative_error(found, twin_logits(architecture, formats, checkpoint, TOKENS)) < 0.03

    engine.rewind(Mark(0))
    np.testing.assert_array_equal(engine.extend_scoring_each(TOKENS[:120]), found[:120])
    monkeypatch.setattr(runner, "start_threads", partial(int, 13))
    np.testing.assert_array_equal(start().extend_scoring_each(TOKENS[:120]), found[:120])


def test_a_model_waits_only_for_the_kernels_of_its_formats():
    formats = same_format(SPARSE, NATIVE_FORMATS["Q4_K"])
    assert kernels_for(SPARSE, formats) == {"experts", "formats.Q4_K", "formats.bfloat16"}


@given(st.integers(1, 300), st.integers(0, 250), st.integers(1, 64))
def test_the_shares_of_a_product_cover_it_once(panels, rows, threads):
    covered = np.zeros((panels, rows), int)
    for task in range(count_shares(panels, rows, threads)):
        share = share_of(task, panels, rows, threads)
        assert 0 < share.stop_panel - share.first_panel <= WIDEST_TILE
        assert share.first_row < share.stop_row <= rows
        covered[share.first_panel : share.stop_panel, share.first_row : share.stop_row] += 1
    assert (covered == 1).all()
