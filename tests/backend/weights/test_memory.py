"""The figures are worked out by hand from the sizes of published models."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig

from backend.architectures.describe import describe
from backend.weights import memory
from backend.weights.budget import context_that_fits
from backend.weights.footprint import from_parameters, on_fast_engine
from backend.weights.formats.choice import formats_for
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.int8 import INT8

FOUR_BITS_AND_SCALES = SimpleNamespace(row_bytes=lambda columns: columns // 32 * 18)
GPT_OSS_20B = {"num_hidden_layers": 24, "num_local_experts": 32}
MXFP4 = {"quantization_config": {"quant_method": "mxfp4"}}


def architecture_of(kind, **changes):
    return describe(AutoConfig.for_model(kind, **changes).to_dict())


@pytest.mark.parametrize(("format", "gigabytes"), [(BFLOAT16, 14), (INT8, 7), (FOUR_BITS_AND_SCALES, 3.94)])
def test_the_size_of_a_7b_model_follows_from_its_format(format, gigabytes):
    assert from_parameters(7 * 10**9, int8_format=format).int8 == pytest.approx(gigabytes * 1e9, rel=0.01)


def test_mxfp4_experts_stay_as_small_as_their_files():
    footprint = on_fast_engine(architecture_of("gpt_oss", **GPT_OSS_20B, **MXFP4))
    experts = 24 * 32 * 3 * 2880 * 2880 * 17 / 32
    assert footprint.floats == pytest.approx(experts + 2 * 1.8e9, rel=0.01)
    assert footprint.int8 == pytest.approx(experts + 1.8e9, rel=0.01)


def test_a_token_reads_only_its_own_experts():
    architecture = architecture_of("gpt_oss", **GPT_OSS_20B)
    assert memory.products_per_token(architecture) == pytest.approx(3.6e9, rel=0.01)
    read = memory.bytes_read_per_token(architecture, formats_for(architecture, BFLOAT16))
    assert read == pytest.approx(7.2e9, rel=0.01)


@pytest.mark.parametrize(("length", "in_sliding_layer"), [(100, 100), (10_000, 128 + 50)])
def test_a_sliding_layer_stops_at_its_window_and_a_step(length, in_sliding_layer):
    architecture = architecture_of("gpt_oss", **GPT_OSS_20B)
    position = 2 * 8 * 64 * 2
    assert memory.cache_bytes(architecture, length, 2, step=50) == 12 * (length + in_sliding_layer) * position


def test_a_shared_cache_counts_once():
    architecture = architecture_of("gemma4_text", num_hidden_layers=12, num_kv_shared_layers=6)
    assert memory.cache_bytes(architecture, 100, 2, step=50) == 100 * (5 * 256 + 512) * 2 * 4 * 2


def test_a_recurrent_state_is_fixed_and_its_marks_have_a_budget():
    architecture = architecture_of("qwen3_5_text")  # 24 DeltaNet layers, and 8 of attention
    state = 24 * (32 * 128 * 128 + 3 * (2 * 16 + 32) * 128) * 4
    assert memory.cache_bytes(architecture, 1000, 2, step=50) == state + 1000 * 8 * 2 * 4 * 256 * 2
    assert memory.marks_bytes(architecture, 1000, 2, step=50) == 10 * state

    four_times = architecture_of("qwen3_5_text", num_hidden_layers=128)
    assert memory.marks_bytes(four_times, 1000, 2, step=50) == memory.FEWEST_MARKS * 4 * state


def test_marks_on_sliding_layers_keep_no_more_than_has_left_the_windows():
    architecture = architecture_of("gpt_oss", **GPT_OSS_20B)
    position = 12 * 2 * 8 * 64 * 2
    sizes = [memory.marks_bytes(architecture, length, 2, step=50) for length in (178, 200, 100_000)]
    assert sizes == [0, 22 * position, memory.MOST_MARKS * 128 * position]


@given(st.integers(0, 10**6), st.integers(0, 1000), st.integers(0, 10**8), st.integers(1, 40_000))
def test_the_context_is_the_longest_that_takes_half_of_the_free_memory(fixed, per_token, free, longest):
    def bytes_at(length):
        return fixed + per_token * length

    context = context_that_fits(bytes_at, free, longest)
    assert context == longest or (context % 512 == 0 and 0 < context < longest)
    assert context <= 512 or 2 * bytes_at(context) <= free
    assert context == longest or 2 * bytes_at(min(context + 512, longest)) > free
