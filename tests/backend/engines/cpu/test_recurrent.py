"""Gated DeltaNet and the short convolution, against the twin and across marks."""

from dataclasses import replace

import numpy as np
import pytest

from backend.engines.cpu import runner
from backend.engines.protocol import Mark
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from tests.support.cpu import start_on_random_weights
from tests.support.mixed_model import random_checkpoint
from tests.support.modern_model import Maker
from tests.support.twin import twin_logits
from tests.support.uneven_steps import TOKENS, in_uneven_steps

MAKE = Maker()
MIXERS = {
    "grouped heads of odd sizes": MAKE.delta_net(key_heads=2, value_heads=6, key_size=21, value_size=11),
    "tiled heads": MAKE.delta_net(key_heads=2, value_heads=6, tiles_key_heads=True),
    "several tasks a head": MAKE.delta_net(key_heads=1, value_heads=2, key_size=9, value_size=150, taps=2),
    "heads of 128": MAKE.delta_net(key_heads=2, value_heads=2, key_size=128, value_size=128),
    "convolution": MAKE.convolution(channels=70, taps=3, bias=False),
    "long convolution of several tasks": MAKE.convolution(channels=300, taps=9),
    "convolution of one tap": MAKE.convolution(taps=1),
}


def model_of(*mixers):
    return MAKE.model([MAKE.layer(mixer, MAKE.dense()) for mixer in mixers])


def start(architecture, format=BFLOAT16):
    return start_on_random_weights(architecture, same_format(architecture, format))


def assert_like_twin(found, architecture, format=BFLOAT16):
    formats = same_format(architecture, format)
    expected = twin_logits(architecture, formats, random_checkpoint(architecture), TOKENS)
    tolerance = 0.005 if format is INT8 else 0.001  # int8 products round their inputs
    assert abs(found - expected).max() < tolerance * expected.std()


@pytest.mark.parametrize("format", [BFLOAT16, INT8], ids=["bfloat16", "int8"])
@pytest.mark.parametrize("mixer", MIXERS.values(), ids=MIXERS)
def test_each_mixer_matches_the_twin(mixer, format):
    architecture = model_of(mixer)
    assert_like_twin(in_uneven_steps(start(architecture, format)), architecture, format)


@pytest.mark.parametrize("threads", [1, 13])
def test_the_states_of_many_layers_keep_apart(monkeypatch, threads):
    monkeypatch.setattr(runner, "start_threads", lambda: threads)
    architecture = model_of(*MIXERS.values(), MAKE.attention())
    assert_like_twin(in_uneven_steps(start(architecture)), architecture)


@pytest.mark.parametrize("time_step", [-200, -8, 25, 200])
def test_a_state_that_never_fades_or_fades_at_once(time_step):
    mixer = MAKE.delta_net()
    architecture = model_of(
        replace(mixer, time_step_bias=replace(mixer.time_step_bias, offset=time_step, scale=1))
    )
    assert_like_twin(in_uneven_steps(start(architecture)), architecture)


def test_a_mark_made_in_mid_step_holds_the_state_at_its_length():
    engine = start(model_of(*MIXERS.values()))
    expected = engine.extend_scoring_each(TOKENS[:60])
    lengths = [11, 12, 37, 49]

    engine.rewind(Mark(0))
    engine.extend(TOKENS[:10])
    for length in lengths:
        engine.mark_in_next_step(length)
    engine.extend(TOKENS[10:50])
    for length in reversed(lengths):
        engine.rewind(Mark(length))
        assert len(engine.tokens) == length
        np.testing.assert_array_equal(engine.extend_scoring_each(TOKENS[length:60]), expected[length:])


def test_faint_keys_and_values_leave_no_denormal_numbers_in_the_state():
    mixer = MAKE.delta_net()
    faint_taps = tuple(replace(tap, scale=1e-20) for tap in mixer.taps)
    engine = start(model_of(replace(mixer, taps=faint_taps)))
    engine.extend(TOKENS)
    magnitudes = abs(engine.save_cache().contents.state.view(np.float32))
    assert magnitudes[magnitudes > 0].min() >= np.finfo(np.float32).smallest_normal
