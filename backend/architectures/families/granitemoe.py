"""Granite MoE: Granite with experts in place of each feed-forward."""

from backend.architectures.architecture import Architecture, Experts, Layer, Router
from backend.architectures.builders import LayerBuilder
from backend.architectures.expert_builders import router_linear, stacked_experts
from backend.architectures.families import granite
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import expert_fields
from backend.architectures.gguf_metadata import Metadata

TENSOR_FIELDS: dict[str, object] = {
    "tie_word_embeddings": False,
    "attention_bias": False,
    "num_local_experts": 8,
    "num_experts_per_tok": 2,
}


def _build(config: Config) -> Architecture:
    return granite.granite_decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    return granite.granite_layer(build, experts(build), build.rope())


def experts(build: LayerBuilder) -> Experts:
    config = build.config
    count = config["num_local_experts"]
    router = Router(
        norm=build.feed_forward_norm(),
        linear=router_linear(build, "block_sparse_moe.router.layer", count),
        scoring="softmax",
        normalizes=True,
    )
    feed_forward = stacked_experts(
        build,
        "block_sparse_moe.input_linear.weight",
        "block_sparse_moe.output_linear.weight",
        count=count,
        size=config["intermediate_size"],
    )
    return Experts(
        count=count, per_token=config["num_experts_per_tok"], router=router, feed_forward=feed_forward
    )


def gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {**granite.gguf_fields(metadata, config), **expert_fields(metadata, "num_local_experts")}


FAMILY = Family(
    model_type="granitemoe",
    build=_build,
    tensor_fields=TENSOR_FIELDS,
    other_fields=granite.MULTIPLIERS,
    overflows_float16=True,
    gguf=GgufConvention(names=("granitemoe",), config_fields=gguf_fields, interleaves_rope=True),
)
