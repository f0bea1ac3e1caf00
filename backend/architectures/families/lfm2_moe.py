"""LFM2-MoE: LFM2 with experts after its first layers, which are chosen by sigmoid scores and a bias."""

from backend.architectures.architecture import Architecture, Experts, FeedForward, Layer, Router
from backend.architectures.builders import NUMBERED_PROJECTIONS, LayerBuilder
from backend.architectures.expert_builders import router_linear, separate_experts
from backend.architectures.families import lfm2
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import expert_fields, expert_size
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return lfm2.lfm_decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    return lfm2.lfm_layer(build, lfm2.mixer(build), _feed_forward(build))


def _feed_forward(build: LayerBuilder) -> FeedForward:
    config = build.config
    if build.index < config["num_dense_layers"]:
        return lfm2.feed_forward(build, config["intermediate_size"])

    count = config["num_experts"]
    selection_bias = build.vector("feed_forward.expert_bias", "exp_probs_b.bias", count)
    router = Router(
        norm=lfm2.feed_forward_norm(build),
        linear=router_linear(build, "feed_forward.gate", count),
        scoring="sigmoid",
        selection_bias=selection_bias if config["use_expert_bias"] else None,
        normalizes=bool(config.get("norm_topk_prob")),
        scale=config.get("routed_scaling_factor", 1),
    )
    feed_forward = separate_experts(
        build,
        "feed_forward.experts",
        count=count,
        size=config["moe_intermediate_size"],
        names=NUMBERED_PROJECTIONS,
    )
    return Experts(
        count=count, per_token=config["num_experts_per_tok"], router=router, feed_forward=feed_forward
    )


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        **lfm2.gguf_mixer_fields(metadata, config),
        **expert_fields(metadata, "num_experts"),
        "moe_intermediate_size": expert_size(metadata),
        "num_dense_layers": metadata.count("leading_dense_block_count", 0),
        "use_expert_bias": metadata.has_tensor("exp_probs_b.bias"),
        "norm_topk_prob": True,
        "routed_scaling_factor": metadata.number("expert_weights_scale", 1.0),
    }


FAMILY = Family(
    model_type="lfm2_moe",
    build=_build,
    tensor_fields={
        **lfm2.TENSOR_FIELDS,
        "num_dense_layers": 2,
        "num_experts": 32,
        "num_experts_per_tok": 4,
        "moe_intermediate_size": 1792,
        "use_expert_bias": True,
    },
    other_fields=frozenset({"norm_eps", "norm_topk_prob", "routed_scaling_factor"}),
    gguf=GgufConvention(names=("lfm2moe",), config_fields=_gguf_fields, other_names=lfm2.OTHER_NAMES),
)
