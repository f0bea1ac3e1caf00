import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig

from backend import load_model
from backend.engines.cpu import engine as cpu_engine
from backend.engines.description import UnsupportedModelError, describe
from backend.engines.protocol import keep_common_prefix
from tests.support.errors import refused
from tests.support.models import ODD_SIZES, load_engine, relative_error, save_tiny_model, true_logits

TOKENS = np.random.default_rng(0).integers(1, 256, 300).tolist()  # three pages of the cache
MIXED = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 37}
SHORT = {"original_max_position_embeddings": 64, "rope_theta": 500.0}
FAMILIES = {
    "llama 2": (
        "llama",
        {
            "num_key_value_heads": 6,
            "rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4},
        },
    ),
    "llama 3": (
        "llama",
        {
            "rope_parameters": SHORT
            | {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
        },
    ),
    "llama with biases": ("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 80}),
    "smollm": ("llama", {"tie_word_embeddings": True, "num_key_value_heads": 1}),
    "smollm3": ("smollm3", {"no_rope_layers": [1, 0]}),
    "mistral": ("mistral", {"sliding_window": 37}),
    "mistral, window over a page": ("mistral", {"sliding_window": 130}),
    "qwen2": ("qwen2", MIXED | {"use_sliding_window": True}),
    "qwen3": ("qwen3", {"head_dim": 22, "rope_parameters": SHORT | {"rope_type": "yarn", "factor": 8.0}}),
    "phi3": ("phi3", {"sliding_window": 37, "partial_rotary_factor": 0.5}),
    "phi3, longrope": (
        "phi3",
        {
            "max_position_embeddings": 2048,
            "original_max_position_embeddings": 512,
            "rope_parameters": {
                "rope_type": "longrope",
                "rope_theta": 1e4,
                "short_factor": [1.5] * 6,
                "long_factor": [4.0] * 6,
            },
        },
    ),
    "granite": (
        "granite",
        {
            "embedding_multiplier": 3.0,
            "residual_multiplier": 0.4,
            "attention_multiplier": 0.2,
            "logits_scaling": 4.0,
        },
    ),
    "gemma": ("gemma", {"head_dim": 16}),
    "gemma2": (
        "gemma2",
        MIXED
        | {
            "head_dim": 16,
            "query_pre_attn_scalar": 9,
            "attn_logit_softcapping": 2.0,
            "final_logit_softcapping": 3.0,
        },
    ),
    "gemma3": ("gemma3_text", MIXED | {"head_dim": 16, "query_pre_attn_scalar": 9}),
}


def in_uneven_steps(engine):
    """Every tile height, steps across page ends, and then single tokens."""
    rows = []
    for count in (1, 2, 3, 4, 5, 6, 7, 99, 2, 161, *[1] * 10):
        rows.append(engine.extend_scoring_each(TOKENS[len(engine.tokens) :][:count]))
    return np.concatenate(rows)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_matches_transformers(tmp_path, family):
    kind, changes = FAMILIES[family]
    folder = save_tiny_model(tmp_path, kind, dtype=torch.bfloat16, **changes)
    expected = true_logits(folder, TOKENS)
    assert (
        abs(in_uneven_steps(load_engine(folder, int8=False, fast=True)) - expected).max()
        < 0.002 * expected.std()
    )
    assert relative_error(in_uneven_steps(load_engine(folder, int8=True, fast=True)), expected) < 0.03


def test_int8_equals_the_reference_engines_int8(tiny_folder):
    fast, reference = (load_engine(tiny_folder, int8=True, fast=fast) for fast in (True, False))
    assert relative_error(fast.extend(TOKENS), reference.extend(TOKENS)) < 0.001


def test_an_edit_gives_the_logits_of_a_cold_start(tiny_folder):
    engine, edited = load_engine(tiny_folder, int8=True, fast=True), [*TOKENS[:130], 7, 8]
    cold = engine.extend(edited)
    engine.crop(0)
    engine.extend(TOKENS)
    assert keep_common_prefix(engine, edited) == 130
    assert relative_error(engine.extend(edited[130:]), cold) < 0.001


def test_more_threads_than_cores_give_the_same_logits(tiny_folder, monkeypatch):
    expected = in_uneven_steps(load_engine(tiny_folder, int8=True, fast=True))
    monkeypatch.setattr(cpu_engine, "start_threads", lambda: 13)
    assert relative_error(in_uneven_steps(load_engine(tiny_folder, int8=True, fast=True)), expected) < 0.001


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
    assert reason in info.slow_because


@given(st.lists(st.floats(width=32), min_size=1), st.integers(1, 9))
def test_ranking_equals_its_torch_twin(scores, count):
    logits, count = np.array(scores, np.float32), min(count, len(scores))
    found, expected = (
        logits[cpu_engine.CpuEngine.best_tokens(logits, count)],
        torch.tensor(logits).topk(count)[0],
    )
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
        describe(AutoConfig.for_model(kind, **ODD_SIZES | changes))
