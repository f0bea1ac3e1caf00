"""Qwen3-Next: Qwen3.5's layers, with a DeltaNet's projections grouped by key head, and Qwen2's experts."""

from dataclasses import replace

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, Parts
from backend.architectures.checks import sizes_disagree
from backend.architectures.families import qwen2_moe, qwen3_5, qwen3_moe
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import shared_expert_size
from backend.architectures.gguf_metadata import Metadata
from backend.architectures.tensors import Interleaving, Part, TensorName

# Older GGUF files have one tensor for these two, whose rows are grouped as in safetensors files.
_OLDER_NAMES = {"attn_qkv": "ssm_in", "attn_gate": "ssm_in"}


def _build(config: Config) -> Architecture:
    return qwen3_5.hybrid_decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    feed_forward = qwen2_moe.feed_forward(build, qwen3_5.feed_forward_norm(build))
    return qwen3_5.hybrid_layer(build, feed_forward, _projection_parts(build))


def _projection_parts(build: LayerBuilder) -> Parts:
    keys, values = qwen3_5.delta_net_widths(build.config)
    key_heads = build.config["linear_num_key_heads"]
    value_heads = build.config["linear_num_value_heads"]
    vectors = build.module("linear_attn.in_proj_qkvz", "attn_qkv").weight
    gates = build.module("linear_attn.in_proj_qkvz", "attn_gate").weight
    numbers = build.module("linear_attn.in_proj_ba", "ssm_ba").weight
    *qkv_parts, gate_part = _grouped_parts(vectors, (keys, keys, values, values), key_heads)
    return (
        *qkv_parts,
        replace(gate_part, tensor=gates),
        *_grouped_parts(numbers, (value_heads, value_heads), key_heads),
    )


def _grouped_parts(tensor: TensorName, sizes: tuple[int, ...], groups: int) -> list[Part]:
    """The tensor holds the first group's share of every part, then the second group's, and so on."""
    if groups < 1 or any(rows < 1 or rows % groups for rows in sizes):
        raise sizes_disagree()
    period = sum(sizes) // groups
    parts = []
    first_row = 0
    for rows in sizes:
        run = rows // groups
        parts.append(Part(tensor, rows, first_row, Interleaving(run, period)))
        first_row += run
    return parts


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        **qwen3_5.gguf_mixer_fields(metadata, config),
        **qwen3_moe.gguf_fields(metadata, config),
        "shared_expert_intermediate_size": shared_expert_size(metadata),
    }


FAMILY = Family(
    model_type="qwen3_next",
    build=_build,
    tensor_fields={
        **qwen3_5.TENSOR_FIELDS,
        **qwen2_moe.DENSE_LAYER_FIELDS,
        "num_experts": 512,
        "num_experts_per_tok": 10,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
    },
    other_fields=frozenset({"norm_topk_prob"}),
    unread_fields=frozenset({"use_sliding_window"}),
    gguf=GgufConvention(
        names=("qwen3next",), config_fields=_gguf_fields, other_names=qwen3_5.OLLAMA_NAMES | _OLDER_NAMES
    ),
)
