"""Qwen1.5-MoE and Qwen2-MoE: Qwen2 with experts, and a gated shared expert beside them."""

from dataclasses import replace

from backend.architectures.architecture import Architecture, Experts, FeedForward, Layer, RmsNorm, Router
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.expert_builders import gated_shared_expert, router_linear, separate_experts
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import (
    expert_fields,
    expert_size,
    has_attention_bias,
    shared_expert_size,
)
from backend.architectures.gguf_metadata import Metadata

DENSE_LAYER_FIELDS: dict[str, object] = {"mlp_only_layers": [], "decoder_sparse_step": 1}


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.window_by_layer_type(), rope=build.rope(), qkv_bias=build.config["qkv_bias"]
    )
    return build.layer(attention, feed_forward(build, build.feed_forward_norm()))


def feed_forward(build: LayerBuilder, norm: RmsNorm) -> FeedForward:
    count = build.config["num_experts"]
    if is_dense(build, count):
        return build.feed_forward()
    return replace(experts(build, norm, count), shared=gated_shared_expert(build, norm))


def is_dense(build: LayerBuilder, expert_count: int) -> bool:
    config = build.config
    is_on_step = build.is_every(config["decoder_sparse_step"])
    return expert_count == 0 or not is_on_step or build.index in config["mlp_only_layers"]


def experts(build: LayerBuilder, norm: RmsNorm, count: int) -> Experts:
    config = build.config
    router = Router(
        norm=norm,
        linear=router_linear(build, "mlp.gate", count),
        scoring="softmax",
        normalizes=bool(config.get("norm_topk_prob")),
    )
    return Experts(
        count=count,
        per_token=config["num_experts_per_tok"],
        router=router,
        feed_forward=separate_experts(
            build, "mlp.experts", count=count, size=config["moe_intermediate_size"]
        ),
    )


def gguf_expert_fields(metadata: Metadata) -> Config:
    return {
        **expert_fields(metadata, "num_experts"),
        "moe_intermediate_size": expert_size(metadata),
        "mlp_only_layers": metadata.layers_with("ffn_down.weight"),
    }


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        **gguf_expert_fields(metadata),
        "shared_expert_intermediate_size": shared_expert_size(metadata),
        "qkv_bias": has_attention_bias(metadata),
        "norm_topk_prob": False,
    }


FAMILY = Family(
    model_type="qwen2_moe",
    build=_build,
    tensor_fields={
        **DENSE_LAYER_FIELDS,
        "tie_word_embeddings": False,
        "qkv_bias": True,
        "num_experts": 60,
        "num_experts_per_tok": 4,
        "moe_intermediate_size": 1408,
        "shared_expert_intermediate_size": 5632,
    },
    other_fields=frozenset({"norm_topk_prob", "use_sliding_window", "max_window_layers"}),
    gguf=GgufConvention(names=("qwen2moe",), config_fields=_gguf_fields),
)
