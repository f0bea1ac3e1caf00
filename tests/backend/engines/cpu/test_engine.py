import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig

from backend import load_model
from backend.architectures.architecture import UnsupportedModelError
from backend.architectures.describe import describe
from backend.engines.cpu import runner
from backend.engines.cpu.engine import CpuEngine
from backend.engines.protocol import Mark, keep_common_prefix
from tests.support.errors import refused
from tests.support.families import FAMILIES
from tests.support.models import ODD_SIZES, load_engine, relative_error, save_tiny_model, true_logits
from tests.support.uneven_steps import TOKENS, in_uneven_steps

MARKED = 130
READ_TWICE = np.r_[: len(TOKENS), MARKED : len(TOKENS)]  # the positions whose logits `read_twice` gives


def read_twice(engine):
    """Reads all of TOKENS, and then those after a mark again, following a detour and a rewind."""
    first_reading = in_uneven_steps(engine)
    engine.rewind(Mark(0))
    engine.extend(TOKENS[:MARKED])
    mark = engine.mark()
    engine.extend(TOKENS[::-1])
    engine.rewind(mark)
    return np.concatenate([first_reading, engine.extend_scoring_each(TOKENS[MARKED:])])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_matches_transformers(tmp_path, family):
    kind, changes = FAMILIES[family]
    folder = save_tiny_model(tmp_path, kind, dtype=torch.bfloat16, **changes)
    expected = true_logits(folder, TOKENS)[READ_TWICE]
    in_bfloat16 = read_twice(load_engine(folder, int8=False, fast=True))
    assert abs(in_bfloat16 - expected).max() < 0.002 * expected.std()
    in_int8 = read_twice(load_engine(folder, int8=True, fast=True))
    assert relative_error(in_int8, expected) < 0.05


def test_int8_is_close_to_the_reference_engines_int8(tiny_folder):
    fast = load_engine(tiny_folder, int8=True, fast=True)
    reference = load_engine(tiny_folder, int8=True, fast=False)
    assert relative_error(fast.extend(TOKENS), reference.extend(TOKENS)) < 0.05


def test_an_edit_gives_the_logits_of_a_cold_start(tiny_folder):
    engine = load_engine(tiny_folder, int8=True, fast=True)
    edited = [*TOKENS[:130], 7, 8]
    cold = engine.extend(edited)
    engine.rewind(Mark(0))
    engine.extend(TOKENS)
    assert keep_common_prefix(engine, edited) == 130
    np.testing.assert_array_equal(engine.extend(edited[130:]), cold)


def test_more_threads_than_cores_give_the_same_logits(tiny_folder, monkeypatch):
    expected = in_uneven_steps(load_engine(tiny_folder, int8=True, fast=True))
    monkeypatch.setattr(runner, "start_threads", lambda: 13)
    np.testing.assert_array_equal(in_uneven_steps(load_engine(tiny_folder, int8=True, fast=True)), expected)


def test_a_token_outside_the_weights_is_refused(tiny_folder):
    with refused("tokenizer"):
        load_engine(tiny_folder, int8=True, fast=True).extend([1, 267])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"novel_trick": 3}, "novel_trick"),
        ({"hidden_act": "relu"}, "relu"),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}, "dynamic"),
        ({"tie_word_embeddings": True}, "lm_head"),  # though the checkpoint has a head of its own
    ],
)
def test_what_it_does_not_understand_goes_to_the_reference_engine(tmp_path, changes, reason):
    config = save_tiny_model(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    info = load_model(tmp_path, device="cpu").info
    assert info.engine == "reference"
    assert reason in info.notes[0]


@given(st.lists(st.floats(width=32), min_size=1), st.integers(1, 9))
def test_ranking_equals_its_torch_twin(scores, count):
    logits = np.array(scores, np.float32)
    count = min(count, len(scores))
    found = logits[CpuEngine.best_tokens(logits, count)]
    expected = torch.tensor(logits).topk(count)[0]
    compared = 1 if np.isnan(logits).any() else count
    np.testing.assert_array_equal(found[:compared], expected[:compared])


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("phi3", {"partial_rotary_factor": 2}),
        ("llama", {"num_key_value_heads": 4}),
        ("mistral", {"sliding_window": -1}),
    ],
)
def test_sizes_that_disagree_never_reach_the_kernels(kind, changes):
    with pytest.raises(UnsupportedModelError):
        describe(AutoConfig.for_model(kind, **ODD_SIZES | changes).to_dict())
