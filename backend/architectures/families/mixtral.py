"""Mixtral: Mistral with experts in place of each feed-forward."""

from backend.architectures.architecture import Architecture, Experts, Layer, Router
from backend.architectures.builders import NUMBERED_PROJECTIONS, LayerBuilder, decoder
from backend.architectures.expert_builders import router_linear, separate_experts
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import expert_fields, has_experts
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    window = build.same_window(build.config.get("sliding_window"))
    return build.layer(build.attention(window=window, rope=build.rope()), _experts(build))


def _experts(build: LayerBuilder) -> Experts:
    config = build.config
    count = config["num_local_experts"]
    router = Router(
        norm=build.feed_forward_norm(),
        linear=router_linear(build, "block_sparse_moe.gate", count),
        scoring="softmax",
        normalizes=True,
    )
    feed_forward = separate_experts(
        build,
        "block_sparse_moe.experts",
        count=count,
        size=config["intermediate_size"],
        names=NUMBERED_PROJECTIONS,
    )
    return Experts(
        count=count, per_token=config["num_experts_per_tok"], router=router, feed_forward=feed_forward
    )


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return expert_fields(metadata, "num_local_experts")


FAMILY = Family(
    model_type="mixtral",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "num_local_experts": 8, "num_experts_per_tok": 2},
    gguf=GgufConvention(
        names=("llama",), applies=has_experts, config_fields=_gguf_fields, interleaves_rope=True
    ),
)
