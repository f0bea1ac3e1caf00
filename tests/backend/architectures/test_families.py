"""A family's file against transformers' own model of that family. The engines' tests compare the logits."""

import ast
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import CONFIG_MAPPING, AutoConfig

import backend
from backend.architectures.architecture import Attention, Experts
from backend.architectures.describe import describe
from backend.architectures.families import FAMILIES, GGUF_FAMILIES
from backend.architectures.wrappers import WRAPPERS
from backend.engines.rope import rope_frequencies
from backend.weights.checkpoint import open_safetensors
from backend.weights.formats.floats import FLOAT32
from backend.weights.formats.format import same_format
from tests.support import families as tiny
from tests.support.models import network_class, save_tiny_model, tiny_architecture, tiny_config, true_logits
from tests.support.twin import twin_logits

TOKENS = np.random.default_rng(0).integers(1, 256, 80).tolist()
WITH_EXPERTS = [
    case
    for case in tiny.EVERY_CASE
    if any(isinstance(layer.feed_forward, Experts) for layer in tiny_architecture(case).layers)
]


def rotary_embedding(network):
    return next((module for module in network.modules() if "Rotary" in type(module).__name__), None)


def test_every_family_and_wrapper_has_a_tiny_model():
    configs = [tiny_config(kind, **changes) for kind, changes in tiny.EVERY_CASE.values()]
    tested = {config.model_type for config in configs} | {
        config.get_text_config().model_type for config in configs
    }
    assert tested == {kind for kind in (*FAMILIES, *WRAPPERS) if kind in CONFIG_MAPPING}


def test_no_other_code_names_a_family():
    names = FAMILIES.keys() | GGUF_FAMILIES.keys() | WRAPPERS.keys()
    package = Path(backend.__file__).parent
    naming = set()
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and node.value in names:
                naming.add(path.relative_to(package).parts[0])
    assert naming == {"architectures"}


@pytest.mark.parametrize("case", WITH_EXPERTS)
def test_random_routers_choose_as_in_transformers(tmp_path, case):
    """The engines' tests use steady routers, in which a bias or a norm never tips a choice."""
    kind, changes = tiny.EVERY_CASE[case]
    folder = save_tiny_model(tmp_path, kind, steady_routers=False, **changes)
    architecture = describe(AutoConfig.from_pretrained(folder).to_dict())
    with open_safetensors([folder / "model.safetensors"]) as checkpoint:
        checkpoint.check(architecture)
        found = twin_logits(architecture, same_format(architecture, FLOAT32), checkpoint, TOKENS)
    expected = true_logits(folder, TOKENS)
    # In float32 a tie near enough to tip is a one in a million event.
    assert abs(found - expected).max() < 0.001 * expected.std()


@pytest.mark.parametrize("case", tiny.FAMILIES)
def test_rope_turns_as_in_transformers(case):
    kind, changes = tiny.FAMILIES[case]
    config = tiny_config(kind, **changes)
    expected = rotary_embedding(network_class(config).from_config(config))
    for index, layer in enumerate(tiny_architecture(case).layers):
        if not isinstance(layer.mixer, Attention) or layer.mixer.rope is None:
            continue
        prefix = "" if hasattr(expected, "inv_freq") else f"{config.layer_types[index]}_"
        found = rope_frequencies(layer.mixer.rope)
        np.testing.assert_allclose(
            found.radians_per_position, getattr(expected, f"{prefix}inv_freq"), rtol=1e-6
        )
        assert found.scale == getattr(expected, f"{prefix}attention_scaling")


@pytest.mark.parametrize("kind", ["gpt_oss", "ministral3"])
def test_yarn_is_exact_at_the_published_sizes(kind):
    """transformers' defaults for these two are the published values."""
    config = AutoConfig.for_model(kind, num_hidden_layers=1)
    with torch.device("meta"):
        rotary_class = type(rotary_embedding(network_class(config).from_config(config)))
    expected = rotary_class(config)
    found = rope_frequencies(describe(config.to_dict()).layers[0].mixer.rope)
    np.testing.assert_array_equal(found.radians_per_position, expected.inv_freq)
    assert found.scale == expected.attention_scaling


def test_each_layer_has_its_own_window_and_rope():
    kind, changes = tiny.FAMILIES["gemma3"]
    sliding, full = (layer.mixer for layer in describe(tiny_config(kind, **changes).to_dict()).layers)
    assert (sliding.window, sliding.rope.parameters["rope_theta"]) == (37, 10_000)
    assert (full.window, full.rope.parameters["rope_theta"]) == (None, 1_000_000)


def test_a_layer_without_a_cache_uses_the_latest_one_of_its_type():
    assert [layer.mixer.cache_of for layer in tiny_architecture("gemma4, E").layers] == [
        None,
        None,
        None,
        1,
        2,
    ]
