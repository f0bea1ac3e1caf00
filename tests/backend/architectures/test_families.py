"""A family's file against transformers' own model of that family. The engines' tests compare the logits."""

import ast
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

import backend
from backend.architectures.architecture import UnsupportedModelError
from backend.architectures.describe import SIZE_FIELDS, describe, outline
from backend.architectures.families import FAMILIES, GGUF_FAMILIES
from backend.engines.rope import rope_frequencies
from tests.support import families as tiny
from tests.support.models import ODD_SIZES


def tiny_config(kind, **changes):
    return AutoConfig.for_model(kind, **ODD_SIZES | changes)


def shapes_in_transformers(config):
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(config)
    return {name: tuple(weight.shape) for name, weight in network.named_parameters()}


def test_every_family_has_a_tiny_model_for_the_engines_tests():
    assert {kind for kind, _ in tiny.FAMILIES.values()} == FAMILIES.keys()


def test_no_other_code_names_a_family():
    names = FAMILIES.keys() | GGUF_FAMILIES.keys()
    package = Path(backend.__file__).parent
    naming = set()
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and node.value in names:
                naming.add(path.relative_to(package).parts[0])
    assert naming == {"architectures"}


@pytest.mark.parametrize("case", tiny.FAMILIES)
def test_the_tensors_are_those_of_transformers(case):
    kind, changes = tiny.FAMILIES[case]
    config = tiny_config(kind, **changes)
    assert describe(config.to_dict()).tensor_shapes() == shapes_in_transformers(config)


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_family_lists_each_field_that_transformers_gives_it(kind, monkeypatch):
    """`describe` lets the fields of other families pass, which must not hide one that this family forgot."""
    monkeypatch.setattr("backend.architectures.describe.FAMILIES", {kind: FAMILIES[kind]})
    assert describe(tiny_config(kind).to_dict()).layers


@pytest.mark.parametrize("kind", FAMILIES)
def test_an_outline_has_the_defaults_of_transformers(kind):
    """Also with each switch turned over, one at a time."""
    family = FAMILIES[kind]
    sizes = {size: ODD_SIZES[size] for size in SIZE_FIELDS}
    switches = [{name: not value} for name, value in family.tensor_fields.items() if isinstance(value, bool)]
    for switch in [{}, *switches]:
        expected = shapes_in_transformers(tiny_config(kind, **switch))
        assert outline(family, sizes | switch).tensor_shapes() == expected


@pytest.mark.parametrize("kind", FAMILIES)
def test_an_outline_reads_nothing_but_what_decides_the_tensors(kind):
    sizes = {size: ODD_SIZES[size] for size in SIZE_FIELDS}
    nonsense = dict.fromkeys(("layer_types", "rope_parameters", "no_rope_layers", "logits_scaling"), "?")
    assert outline(FAMILIES[kind], sizes | nonsense) == outline(FAMILIES[kind], sizes)


@pytest.mark.parametrize("name", GGUF_FAMILIES)
def test_the_gguf_names_are_those_of_the_gguf_package(name):
    architecture = describe(tiny_config(GGUF_FAMILIES[name].model_type).to_dict())
    known_as = next(key for key, value in gguf.MODEL_ARCH_NAMES.items() if value == name)
    names = gguf.get_tensor_name_map(known_as, len(architecture.layers))
    for weight in architecture.weights():
        for part in weight.parts:
            assert part.tensor.gguf == names.get_name(part.tensor.safetensors, (".weight", ".bias"))


@pytest.mark.parametrize("case", [case for case in tiny.FAMILIES if case != "gemma3"])
def test_rope_turns_as_in_transformers(case):
    kind, changes = tiny.FAMILIES[case]
    config = tiny_config(kind, **changes)
    expected = AutoModelForCausalLM.from_config(config).model.rotary_emb
    found = rope_frequencies(describe(config.to_dict()).layers[0].mixer.rope)
    np.testing.assert_allclose(found.radians_per_position, expected.inv_freq, rtol=1e-6)
    assert found.scale == expected.attention_scaling


def test_each_layer_has_its_own_window_and_rope():
    kind, changes = tiny.FAMILIES["gemma3"]
    sliding, full = (layer.mixer for layer in describe(tiny_config(kind, **changes).to_dict()).layers)
    assert (sliding.window, sliding.rope.parameters["rope_theta"]) == (37, 10_000)
    assert (full.window, full.rope.parameters["rope_theta"]) == (None, 1_000_000)


def test_a_field_of_another_family_changes_nothing():
    plain = tiny_config("llama").to_dict()
    assert describe(plain | {"residual_multiplier": 0.5, "sliding_window": 7}) == describe(plain)


@pytest.mark.parametrize(
    ("kind", "changes", "reason"),
    [
        ("llama", {"model_type": "gpt2"}, "gpt2 is not"),
        ("llama", {"novel_trick": 3}, "novel_trick"),
        ("llama", {"hidden_act": "relu"}, "relu"),
        ("llama", {"num_attention_heads": 0}, "sizes"),
        ("llama", {"num_hidden_layers": 0}, "sizes"),
        ("llama", {"head_dim": -2}, "sizes"),
        ("llama", {"head_dim": 7}, "position encoding"),
        ("llama", {"layer_types": ["full_attention", "sliding_attention"]}, "layer_types"),
        ("llama", {"rope_parameters": {"rope_type": "default", "partial_rotary_factor": 0.5}}, "position"),
        ("qwen3", {"layer_types": ["full_attention", "linear_attention"]}, "linear_attention layers"),
        ("qwen3", {"layer_types": ["full_attention", "sliding_attention"]}, "window has no size"),
    ],
)
def test_what_is_not_understood_is_named(kind, changes, reason):
    with pytest.raises(UnsupportedModelError, match=reason):
        describe(tiny_config(kind).to_dict() | changes)
