"""Attention over many pages: its error, and that no way of dividing the work changes a bit."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.engines.cpu.engine import CpuEngine
from backend.engines.protocol import Mark
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from tests.support.cpu import cpu_weights
from tests.support.mixed_model import checkpoint_of, random_checkpoint, random_tensors
from tests.support.modern_model import Maker, modern_architecture
from tests.support.twin import twin_logits

TOKENS = np.random.default_rng(0).integers(1, 256, 1400).tolist()  # eleven pages
STEP = 150
MAKE = Maker()


def with_mixers(*mixers):
    return MAKE.model([MAKE.layer(mixer, MAKE.dense()) for mixer in mixers])


MODELS = {
    "few heads": with_mixers(
        MAKE.attention(heads=4, kv_heads=1, head_size=64),
        MAKE.attention(heads=2, kv_heads=2, head_size=21, score_cap=2.0),
        MAKE.attention(heads=26, kv_heads=1, head_size=8),  # one token is more than a batch
    ),
    "windows": with_mixers(
        MAKE.attention(window=700, sinks=MAKE.vector(6, scale=20)),
        MAKE.attention(window=128, kv_heads=1),
        MAKE.attention(window=300, cache_of=0),
    ),
    "modern": modern_architecture(every_expert=True),
}


@cache
def engine_for(name, threads):
    architecture = MODELS[name]
    weights = cpu_weights(architecture, same_format(architecture, BFLOAT16), random_checkpoint(architecture))
    return CpuEngine(architecture, weights, STEP, threads)


@cache
def logits_of_one_thread(name):
    engine = engine_for(name, 1)
    engine.rewind(Mark(0))
    return engine.extend_scoring_each(TOKENS)


@pytest.mark.parametrize("name", ["few heads", "windows"])
def test_a_long_text_matches_the_twin(name):
    architecture = MODELS[name]
    formats = same_format(architecture, BFLOAT16)
    expected = twin_logits(architecture, formats, random_checkpoint(architecture), TOKENS)
    assert abs(logits_of_one_thread(name) - expected).max() < 0.002 * expected.std()


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=6)
@given(
    threads=st.sampled_from([2, 8, 13, 32]),
    steps=st.lists(st.integers(1, 13) | st.integers(14, STEP), min_size=1, max_size=5),
)
def test_neither_the_threads_nor_the_steps_change_a_bit(name, threads, steps):
    expected = logits_of_one_thread(name)
    engine = engine_for(name, threads)
    engine.rewind(Mark(0))
    for size in [*steps, 1, 97] * len(TOKENS):
        start = len(engine.tokens)
        if start == len(TOKENS):
            break
        found = engine.extend_scoring_each(TOKENS[start : start + size])
        np.testing.assert_array_equal(found, expected[start : start + size])


def flat_engine(architecture, weight):
    """And its twin's logits. All embeddings are ones, and attention's input weights all `weight`."""
    tensors = random_tensors(architecture)
    tensors[architecture.embedding.parts[0].tensor.safetensors].fill_(1)
    for part in architecture.layers[0].mixer.qkv.weight.parts:
        tensors[part.tensor.safetensors].fill_(weight)
    formats = same_format(architecture, BFLOAT16)
    checkpoint = checkpoint_of(tensors)
    engine = CpuEngine(architecture, cpu_weights(architecture, formats, checkpoint), STEP)
    return engine, twin_logits(architecture, formats, checkpoint, TOKENS[:300])


@pytest.mark.parametrize("weight", [0, 1e-12, 0.01, 30])
@pytest.mark.parametrize("head_size", [2, 512])
def test_the_largest_sums_do_not_overflow(head_size, weight):
    """All queries, keys and values are one vector of equal numbers, so every product has the same sign."""
    plain = {"rope": None, "query_norm": None, "key_norm": None}
    architecture = with_mixers(MAKE.attention(heads=1, kv_heads=1, head_size=head_size, **plain))
    engine, expected = flat_engine(architecture, weight)
    assert abs(engine.extend_scoring_each(TOKENS[:300]) - expected).max() < 0.002 * expected.std()


def test_a_broken_token_shows_and_leaves_no_trace_once_taken_back():
    architecture = MODELS["few heads"]
    tensors = random_tensors(architecture)
    tensors[architecture.embedding.parts[0].tensor.safetensors][0] = float("nan")
    weights = cpu_weights(architecture, same_format(architecture, BFLOAT16), checkpoint_of(tensors))
    engine = CpuEngine(architecture, weights, STEP)

    found = engine.extend_scoring_each([*TOKENS[:140], 0, *TOKENS[:200]])
    np.testing.assert_array_equal(found[:140], logits_of_one_thread("few heads")[:140])
    assert np.isnan(found[140:]).all()

    engine.rewind(Mark(130))
    np.testing.assert_array_equal(engine.extend(TOKENS[130:133]), logits_of_one_thread("few heads")[132])
