"""GGUF files that differ from the usual: quantised, fused, older or Ollama's. And those that are refused."""

import random
from contextlib import suppress

import gguf
import pytest
import torch

from backend import load_model
from backend.catalog.judgement.gguf_files import judge_gguf
from backend.loading.describe import describe
from backend.refusal import CannotRunError
from backend.weights.formats.choice import NATIVE_FORMATS
from backend.weights.gguf.header import Header, read_header
from tests.support.errors import refused
from tests.support.gguf_files import save_as_gguf, type_of
from tests.support.gguf_models import assert_same_logits, file_logits, source_of


@pytest.fixture
def tiny(tmp_path_factory):
    return lambda case, **changes: source_of(case, tmp_path_factory.getbasetemp(), **changes)


def renamed(*pairs):
    def edit(tensors):
        for old, new in pairs:
            names = [name for name in tensors if old in name]
            assert names
            tensors.update({name.replace(old, new): tensors.pop(name) for name in names})

    return edit


def fused(whole, *modules, join=torch.cat):
    """In each layer that has all of the modules. `join` gets them with their rows first."""

    def edit(tensors):
        firsts = [name for name in tensors if f".{modules[0]}." in name]
        groups = [[first.replace(modules[0], module) for module in modules] for first in firsts]
        groups = [names for names in groups if set(names) <= tensors.keys()]
        assert groups
        axis = 1 if whole.endswith("_exps") else 0
        for names in groups:
            joined = join([tensors.pop(name).movedim(axis, 0) for name in names])
            tensors[names[0].replace(modules[0], whole)] = joined.movedim(0, axis)

    return edit


def alternating(tensors):
    return torch.stack(tensors, 1).flatten(0, 1)


def by_key_head(tensors):
    """For the tiny DeltaNet: two key heads of 20, and the rest of its rows for values and gates."""
    qkv, gates = tensors
    parts = [*qkv.split([40, 40, len(gates)]), gates]
    return torch.cat([part.unflatten(0, (2, -1)) for part in parts], 1).flatten(0, 1)


def added(*names):
    return lambda tensors: tensors.update(dict.fromkeys(names, torch.ones(8)))


def without_axes_of_one(tensors):
    """As llama-quantize writes them."""
    tensors.update({name: tensor[0] for name, tensor in tensors.items() if tensor.shape[:-1] == (1,)})


def saved(source, path, edits=(), keys=None, architecture=None, **options):
    """`keys` are without the architecture's prefix."""

    def edit(tensors):
        for each in edits:
            each(tensors)

    architecture = architecture or read_header(save_as_gguf(source.folder, path)).architecture
    metadata = {f"{architecture}.{key}": value for key, value in (keys or {}).items()}
    return save_as_gguf(
        source.folder, path, edit=edit, **options, **metadata, **{"general.architecture": architecture}
    )


QKV = fused("attn_qkv", "attn_q", "attn_k", "attn_v")
GATE_UP = fused("ffn_gate_up_exps", "ffn_gate_exps", "ffn_up_exps")
TOWERS = added("v.blk.0.attn_q.weight", "mm.0.weight", "a.conv.weight")
# Each is a tiny model, and the arguments of `saved`.
VARIANTS = {
    "fused, with reordered rows": ("llama with biases", {"edits": [QKV]}),
    "fused experts": ("mixtral", {"edits": [QKV, GATE_UP]}),
    "ChatGLM's fused attention": ("glm", {"edits": [QKV]}),
    "a fused DeltaNet": (
        "qwen3.5",
        {
            "edits": [
                fused("attn_qkv_gate", "attn_qkv", "attn_gate"),
                fused("ssm_beta_alpha", "ssm_beta", "ssm_alpha"),
                QKV,
            ]
        },
    ),
    "the first files of Qwen3-Next": (
        "qwen3-next",
        {
            "edits": [fused("ssm_in", "attn_qkv", "attn_gate", join=by_key_head)],
            "keys": {"attention.recurrent_layers": None},
        },
    ),
    "a gate as a vector": ("qwen2 moe", {"edits": [without_axes_of_one]}),
    "a layer that guesses ahead": (
        "glm4 moe",
        {
            "edits": [added("blk.2.nextn.eh_proj.weight")],
            "keys": {"block_count": 3, "nextn_predict_layers": 1},
        },
    ),
    "keys in a layer that shares a cache": ("gemma4, E", {"edits": [added("blk.4.attn_k.weight")]}),
    "Granite 4 with its key heads by layer": (
        "granite",
        {"keys": {"attention.head_count_kv": [2, 2], "expert_count": 0}},
    ),
    "Mistral Small 3": ("mistral", {"architecture": "mistral3", "edits": [TOWERS]}),
    "Qwen3-VL": ("qwen3", {"architecture": "qwen3vl"}),
    "Ollama's Qwen2.5-VL": ("qwen2", {"architecture": "qwen25vl", "edits": [TOWERS]}),
    "Ollama's Qwen3-VL with experts": (
        "qwen3 moe",
        {"architecture": "qwen3vlmoe", "keys": {"expert_feed_forward_length": None}},
    ),
    "Ollama's Qwen3.5": (
        "qwen3.5 moe",
        {
            "edits": [renamed(("ssm_dt.bias", "ssm_dt")), added("mtp.fc.weight"), TOWERS],
            "keys": {
                "attention.head_count_kv": [0, 2],
                "attention.recurrent_layers": None,
                "full_attention_interval": None,
                "feed_forward_length": 0,
            },
        },
    ),
    "Ollama's gpt-oss": (
        "gpt-oss",
        {
            "architecture": "gptoss",
            "edits": [
                renamed(
                    ("attn_output", "attn_out"),
                    ("sinks.weight", "sinks"),
                    ("post_attention_norm", "ffn_norm"),
                ),
                fused("ffn_gate_up_exps", "ffn_gate_exps", "ffn_up_exps", join=alternating),
                QKV,
            ],
            "keys": {"rope.scaling.type": None, "expert_feed_forward_length": None},
        },
    ),
    "Ollama's Gemma 4": (
        "gemma4, experts",
        {
            "edits": [
                renamed(
                    ("ffn_down_exps.scale", "ffn_gate_inp.per_expert_scale"),
                    ("layer_output_scale.weight", "layer_scalar"),
                    ("post_ffw_norm", "ffn_post_norm"),
                ),
                TOWERS,
            ],
            "keys": {"attention.head_count_kv": 2, "attention.global_head_count_kv": 1},
        },
    ),
    "Ollama's LFM2": (
        "lfm2",
        {"edits": [renamed(("token_embd_norm", "output_norm"))], "keys": {"feed_forward_length": 12288}},
    ),
    "Ollama's Ministral 3": (
        "ministral3",
        {
            "keys": {
                "attention.temperature_scale": None,
                "rope.scaling_beta": 0.3,
                "rope.scaling.yarn_log_multiplier": None,
                "rope.scaling.mscale_all_dim": 1.0,
                "attention.key_length": 16,
            }
        },
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_logits_of_its_source(variant, tiny, tmp_path):
    case, changes = VARIANTS[variant]
    source = tiny(case)
    assert_same_logits(file_logits(saved(source, tmp_path / "a.gguf", **changes)), source.logits)


@pytest.mark.parametrize(("context", "factor"), [(32_768, None), (131_072, 8.0)])
def test_ollamas_gemma_3_gets_the_values_that_it_leaves_out(context, factor, tiny, tmp_path):
    left_out = dict.fromkeys(["attention.layer_norm_rms_epsilon", "rope.freq_base", "rope.freq_base_swa"])
    keys = left_out | {"mm.tokens_per_image": 256, "context_length": context}
    config = describe(saved(tiny("gemma3"), tmp_path / "a.gguf", keys=keys), "tiny").config
    full = config.rope_parameters["full_attention"]
    assert (config.rms_norm_eps, full["rope_theta"], full.get("factor")) == (1e-6, 1e6, factor)
    assert config.rope_parameters["sliding_attention"] == {"rope_type": "default", "rope_theta": 1e4}


# Every row is whole blocks. A value head is half a block, so the heads' order cannot be undone in columns.
IN_BLOCKS = {"hidden_size": 96, "intermediate_size": 64, "head_dim": 16}
EXPERTS_IN_BLOCKS = IN_BLOCKS | {"moe_intermediate_size": 32}
DELTA_NET_IN_BLOCKS = EXPERTS_IN_BLOCKS | {"linear_value_head_dim": 16, "shared_expert_intermediate_size": 32}
QUANTISED = {
    "granite moe, shared": IN_BLOCKS | {"shared_intermediate_size": 32},
    "gpt-oss": IN_BLOCKS,
    "glm4": IN_BLOCKS,
    "qwen3.5 moe": DELTA_NET_IN_BLOCKS,
    "qwen3-next": DELTA_NET_IN_BLOCKS,
    "gemma4, experts": EXPERTS_IN_BLOCKS
    | {"global_head_dim": 32, "hidden_size_per_layer_input": 32, "vocab_size_per_layer_input": 267},
}


@pytest.mark.parametrize("case", QUANTISED)
def test_blocks_of_mixed_types_stay_as_they_are(case, tiny, tmp_path):
    def quantisation(name):
        return random.Random(name).choice(["Q4_0", "Q5_1", "Q8_0", "MXFP4"])

    def round_as_the_package_does(tensors):
        for name, tensor in tensors.items():
            kind = gguf.GGMLQuantizationType[type_of(name, tensor, quantisation)]
            tensors[name] = torch.tensor(gguf.dequantize(gguf.quantize(tensor.numpy(), kind), kind))

    folder = tiny(case, **QUANTISED[case]).folder
    blocks = save_as_gguf(folder, tmp_path / "blocks.gguf", quantisation)
    floats = save_as_gguf(folder, tmp_path / "floats.gguf", edit=round_as_the_package_does)
    assert_same_logits(file_logits(blocks), file_logits(floats))

    model = describe(blocks, "tiny")
    for matrix in model.architecture.matrices():
        if not matrix.stays_float:
            kinds = zip(matrix.parts, model.stored_types[matrix], strict=True)
            assert all(kind in NATIVE_FORMATS for part, kind in kinds if part.rows > 1)


def changed(name, change):
    return lambda tensors: tensors.update({name: change(tensors[name])})


REFUSALS = {
    r"unknown tensor \(blk.0.attn_q.scale\)": ("smollm", {"edits": [added("blk.0.attn_q.scale")]}),
    r"unknown tensor \(blk.1": ("smollm", {"keys": {"block_count": 1}}),
    "such as blk.1.ffn_up_exps.weight": (
        "mixtral",
        {"edits": [lambda tensors: tensors.pop("blk.1.ffn_up_exps.weight")]},
    ),
    "ffn_gate_inp.weight has another size": ("mixtral", {"keys": {"expert_count": 6}}),
    "num_experts_per_tok as 9 of 7": ("mixtral", {"keys": {"expert_used_count": 9}}),
    "rope_freqs.weight has another size": (
        "llama 3",
        {"edits": [changed("rope_freqs.weight", lambda each: each[1:])]},
    ),
    "divisor that is not above zero": (
        "llama 3",
        {"edits": [changed("rope_freqs.weight", torch.zeros_like)]},
    ),
    "decay rates has the wrong sign": ("qwen3.5", {"edits": [changed("blk.0.ssm_a", torch.abs)]}),
    "without qwen35.ssm.group_count": ("qwen3.5", {"keys": {"ssm.group_count": None}}),
    "gives lfm2.attention.head_count_kv in a form": ("lfm2", {"keys": {"attention.head_count_kv": [2]}}),
    "experts by groups": ("glm4 moe", {"keys": {"expert_group_count": 7}}),
    "several axes": ("glm4", {"keys": {"rope.dimension_sections": [1, 2, 2, 0]}}),
    "not a causal language model": ("qwen3", {"keys": {"attention.causal": False}}),
    "stored rotated": ("qwen3", {"prism.hadamard.version": 1}),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_what_would_give_wrong_logits_is_refused(cause, tiny, tmp_path):
    case, changes = REFUSALS[cause]
    path = saved(tiny(case), tmp_path / "a.gguf", **changes)
    with refused(cause):
        file_logits(path)


def test_a_file_with_an_unknown_module_goes_to_the_reference_engine_and_says_why(tiny, tmp_path):
    path = saved(tiny("smollm"), tmp_path / "a.gguf", edits=[added("cls.output.weight")])
    assert not judge_gguf(read_header(path), "tiny").is_certain
    info = load_model(path, device="cpu", int8=False).info
    assert info.engine == "reference"
    assert "unknown tensor (cls.output.weight), which is left out" in " ".join(info.notes)


ODD_VALUES = [
    None,
    0,
    1,
    3,
    -1,
    2**31,
    0.5,
    float("nan"),
    True,
    "text",
    (),
    (0, 0),
    (1, 5),
    (0.5, 0.5),
    ["a"],
]


@pytest.mark.parametrize(
    "case", ["gemma4, E", "qwen3-next", "lfm2 moe", "ernie4.5 moe", "gpt-oss", "ministral3"]
)
def test_any_one_odd_value_in_the_metadata_is_judged_without_a_crash(case, tiny, tmp_path):
    header = read_header(save_as_gguf(tiny(case).folder, tmp_path / "a.gguf"))
    keys = [key for key in header.metadata if key.startswith(header.architecture)]
    seeded = random.Random(0)
    accepted = 0
    for _ in range(150):
        metadata = header.metadata | {seeded.choice(keys): seeded.choice(ODD_VALUES)}
        with suppress(CannotRunError):
            accepted += judge_gguf(Header(metadata, header.tensors), "tiny").is_certain
    assert 0 < accepted < 75
