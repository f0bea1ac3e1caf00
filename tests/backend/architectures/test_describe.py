"""What `describe` refuses, and what `outline` makes of a config as it is stored."""

from contextlib import suppress
from copy import deepcopy
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import CONFIG_MAPPING, AutoConfig

from backend.architectures.architecture import Attention, UnsupportedModelError
from backend.architectures.describe import can_outline, describe, family_of, outline
from backend.architectures.families import FAMILIES
from backend.architectures.family import SIZE_FIELDS
from tests.support import families as tiny
from tests.support.models import ODD_SIZES, tiny_architecture, tiny_config

SIZES = {size: ODD_SIZES[size] for size in SIZE_FIELDS} | {"num_hidden_layers": 7}
# Without these, transformers itself makes no model of the kind, or none that the fast engines take.
NEEDED = {
    "gemma4_text": {"num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 8},
    "granitemoehybrid": {"layer_types": ["attention"] * 7, "mamba_n_heads": 4},
    "lfm2_moe": {"layer_types": ["conv"] * 6 + ["full_attention"]},
}


@cache
def completed(case):
    kind, changes = tiny.FAMILIES[case]
    return tiny_config(kind, **changes).to_dict()


def caches(architecture):
    mixers = (layer.mixer for layer in architecture.layers)
    return [(mixer.window, mixer.cache_of) for mixer in mixers if isinstance(mixer, Attention)]


@pytest.mark.parametrize("kind", [kind for kind in FAMILIES if kind in CONFIG_MAPPING])
def test_an_outline_has_the_defaults_of_transformers(kind):
    """Also with each switch turned over, one at a time."""
    family = FAMILIES[kind]
    switches = [{name: not value} for name, value in family.tensor_fields.items() if isinstance(value, bool)]
    for switch in [{}, *switches]:
        stored = {size: SIZES[size] for size in family.sizes} | NEEDED.get(kind, {}) | switch
        try:
            expected = describe(AutoConfig.for_model(kind, **deepcopy(stored)).to_dict())
        except UnsupportedModelError:
            assert switch  # a family may refuse a switch that is off by default
            continue
        assert outline(family, stored).tensor_shapes() == expected.tensor_shapes()


@pytest.mark.parametrize("case", tiny.EVERY_CASE)
def test_an_outline_has_the_tensors_of_the_model(case):
    """Both from the fields as a publisher writes them, and as transformers saves them."""
    kind, changes = tiny.EVERY_CASE[case]
    fields = ODD_SIZES | changes
    published = {"model_type": kind} | (fields if kind in FAMILIES else {"text_config": fields})
    saved = tiny_config(kind, **changes).to_diff_dict()
    family = family_of(saved)
    assert family_of(published) is family
    assert can_outline(family, published)
    assert can_outline(family, saved)

    expected = tiny_architecture(case)
    assert outline(family, saved).tensor_shapes() == expected.tensor_shapes()
    assert (
        outline(family, published, stores_head=not expected.has_tied_head).tensor_shapes()
        == expected.tensor_shapes()
    )


@pytest.mark.parametrize("case", ["gemma2", "gemma3", "gemma4, E", "gpt-oss", "ministral", "mellum"])
def test_an_outline_knows_which_caches_stop_growing(case):
    kind, changes = tiny.FAMILIES[case]
    assert caches(outline(FAMILIES[kind], ODD_SIZES | changes)) == caches(tiny_architecture(case))


@pytest.mark.parametrize("kind", ["gemma2", "gemma3_text", "gemma4_text", "gpt_oss"])
def test_an_outline_knows_a_familys_usual_order_of_windows(kind):
    stored = SIZES | {"num_hidden_layers": 12}
    assert caches(outline(FAMILIES[kind], stored)) == caches(describe(tiny_config(kind, **stored).to_dict()))


def test_an_outline_reads_nothing_but_what_decides_tensors_and_caches():
    nonsense = dict.fromkeys(("layer_types", "rope_parameters", "no_rope_layers", "logits_scaling"), "?")
    for kind in ("llama", "granite", "smollm3", "qwen3_moe"):
        assert outline(FAMILIES[kind], SIZES | nonsense) == outline(FAMILIES[kind], SIZES)


def test_the_first_lfm2_configs_name_their_sizes_and_layers_otherwise():
    stored = SIZES | {"block_ff_dim": 600, "full_attn_idxs": [2, 5]}
    del stored["intermediate_size"]
    expected = describe(AutoConfig.for_model("lfm2", **stored).to_dict())
    assert outline(FAMILIES["lfm2"], stored).tensor_shapes() == expected.tensor_shapes()
    assert expected.layers[0].feed_forward.size == 512


def test_only_gpt_oss_in_mxfp4_has_experts_in_that_format():
    in_mxfp4 = completed("gpt-oss") | {"quantization_config": {"quant_method": "mxfp4"}}
    for architecture in (describe(in_mxfp4), outline(FAMILIES["gpt_oss"], in_mxfp4)):
        assert all(
            (matrix.stored_format == "mxfp4") == bool(matrix.experts) for matrix in architecture.matrices()
        )
    assert not any(matrix.stored_format for matrix in tiny_architecture("gpt-oss").matrices())


ODD_VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 3, 5, 10**12, 0.5, float("nan"), "?", [], [0], ["?"], {"1": 2}]
)


@settings(max_examples=300, derandomize=True)
@given(st.sampled_from(list(tiny.FAMILIES)), st.data())
def test_an_odd_value_is_refused_in_words_or_gives_whole_tensors(case, data):
    config = dict(completed(case))
    family = family_of(config)
    # The model list and transformers both bound the number of layers before they ask.
    names = sorted({*family.sizes, *family.tensor_fields} - {"num_hidden_layers"})
    config |= data.draw(st.dictionaries(st.sampled_from(names), ODD_VALUES, min_size=1, max_size=2))
    with suppress(UnsupportedModelError):
        if can_outline(family, config):
            outline(family, config).tensor_shapes()
    with suppress(UnsupportedModelError):
        shapes = describe(config).tensor_shapes().values()
        assert all(type(size) is int and size > 0 for shape in shapes for size in shape)


@pytest.mark.parametrize(
    ("case", "changes", "reason"),
    [
        ("smollm", {"model_type": "gpt2"}, r"its kind \(gpt2\)"),
        ("smollm", {"hidden_act": "relu"}, "relu"),
        ("smollm", {"num_attention_heads": 0}, "sizes"),
        ("smollm", {"num_hidden_layers": 0}, "sizes"),
        ("smollm", {"head_dim": -2}, "sizes"),
        ("smollm", {"head_dim": 7}, "position encoding"),
        ("smollm", {"layer_types": ["full_attention", "sliding_attention"]}, "layer_types"),
        ("smollm", {"rope_parameters": {"rope_type": "default", "partial_rotary_factor": 0.5}}, "position"),
        ("smollm", {"rope_parameters": {"rope_type": "proportional", "partial_rotary_factor": 2}}, "sizes"),
        ("qwen3", {"layer_types": ["full_attention", "linear_attention"]}, "linear_attention layers"),
        ("qwen3", {"layer_types": ["full_attention", "sliding_attention"]}, "window has no size"),
        ("qwen3", {"layer_types": ["full_attention"]}, "type of every layer"),
        ("granite moe", {"num_experts_per_tok": 8}, "8 of 7 experts"),
        ("granite moe", {"num_experts_per_tok": 0}, "0 of 7 experts"),
        ("granite moe", {"hidden_act": "relu"}, "relu"),
        ("granite 4", {"layer_types": ["full_attention", "linear_attention"]}, "Mamba"),
        ("mixtral", {"num_local_experts": 10**9}, "experts in a layer"),
        ("qwen3 moe", {"moe_intermediate_size": 0}, "sizes"),
        ("qwen2 moe", {"shared_expert_intermediate_size": 0}, "sizes"),
        ("qwen2 moe", {"decoder_sparse_step": 0}, "sizes"),
        ("glm4 moe", {"n_group": 7, "topk_group": 4}, "by groups"),
        ("glm4", {"head_dim": 10**9}, "sizes"),
        ("qwen3.5", {"linear_num_value_heads": 5}, "sizes"),
        ("qwen3.5", {"linear_num_key_heads": -2, "linear_key_head_dim": -20}, "sizes"),
        ("qwen3.5", {"linear_conv_kernel_dim": 0}, "spans 0 tokens"),
        ("qwen3.5", {"hidden_act": "gelu_pytorch_tanh"}, "activation"),
        ("qwen3.5", {"layer_types": ["linear_attention", "sliding_attention"]}, "sliding_attention layers"),
        ("qwen3-next", {"linear_num_value_heads": 5}, "sizes"),
        ("lfm2", {"layer_types": ["conv", "linear_attention"]}, "linear_attention layers"),
        ("lfm2", {"block_multiple_of": 0}, "sizes"),
        ("mellum", {"rope_parameters": {"full_attention": {"rope_theta": 1e4}}}, "rope_theta"),
        ("gpt-oss", {"swiglu_limit": -1.0}, "limit"),
        ("ministral3", {"rope_parameters": {"rope_theta": 1e4, "llama_4_scaling_beta": 0.1}}, "sizes"),
        ("gemma4, E", {"vocab_size_per_layer_input": 266}, "no per-layer embedding"),
        ("gemma4, E", {"num_kv_shared_layers": 3}, "no layer fills"),
        ("gemma4, E", {"per_layer_config": {"2": {"head_dim": 24}}}, "share a cache differ"),
        ("gemma4, E", {"per_layer_config": {"2": {"sliding_window": 9}}}, "layers differ in more"),
        ("gemma4, dense", {"per_layer_config": {"1": {"num_key_value_heads": 4}}}, "sizes"),
        ("gemma4, dense", {"per_layer_config": {"1": {"head_dim": 0}}}, "sizes"),
        ("gemma4, dense", {"use_bidirectional_attention": "all"}, "later ones"),
        ("gemma4, experts", {"top_k_experts": None}, "0 of 7 experts"),
    ],
)
def test_what_is_not_understood_is_named(case, changes, reason):
    with pytest.raises(UnsupportedModelError, match=reason):
        describe(completed(case) | changes)
