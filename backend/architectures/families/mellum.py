"""Mellum 2: Qwen3-MoE with sliding layers, which have a RoPE of their own."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.families import qwen2_moe, qwen3_moe
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import expert_fields, expert_size, has_attention_bias, window_fields
from backend.architectures.gguf.rope import rope_by_layer_type
from backend.architectures.gguf_metadata import Metadata

_SPARSE = "sparse"


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.window_by_layer_type(),
        rope=build.rope(by_layer_type=True),
        qkv_bias=build.config["attention_bias"],
        output_bias=build.config["attention_bias"],
        head_norms=True,
    )
    if build.listed_type("mlp_layer_types", usual=_SPARSE) != _SPARSE:
        return build.layer(attention, build.feed_forward())
    count = qwen3_moe.expert_count(build.config)
    return build.layer(attention, qwen2_moe.experts(build, build.feed_forward_norm(), count))


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    dense_layers = metadata.layers_with("ffn_down.weight")
    rope = config["rope_parameters"]
    return {
        **expert_fields(metadata, "num_experts"),
        **window_fields(metadata, usual_period=4),
        "rope_parameters": rope_by_layer_type(metadata, rope, rope["rope_theta"]),
        "attention_bias": has_attention_bias(metadata),
        "mlp_layer_types": [
            "dense" if index in dense_layers else _SPARSE for index in range(metadata.layer_count)
        ],
        "moe_intermediate_size": expert_size(metadata),
        "norm_topk_prob": metadata.flag("expert_weights_norm", True),
    }


FAMILY = Family(
    model_type="mellum",
    build=_build,
    tensor_fields={
        "tie_word_embeddings": False,
        "head_dim": 128,
        "attention_bias": False,
        "layer_types": [],
        "sliding_window": 1024,
        "mlp_layer_types": [],
        "num_experts": 64,
        "num_local_experts": None,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": 896,
    },
    other_fields=frozenset({"norm_topk_prob"}),
    unread_fields=frozenset({"mtp_layer_types", "mtp_mlp_layer_types"}),
    gguf=GgufConvention(names=("mellum",), config_fields=_gguf_fields),
)
