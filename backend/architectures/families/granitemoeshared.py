"""Granite MoE with a shared expert."""

from dataclasses import replace

from backend.architectures.architecture import (
    Architecture,
    DenseFeedForward,
    Experts,
    Layer,
    SharedExpert,
)
from backend.architectures.builders import (
    LayerBuilder,
    Projections,
    with_parts,
)
from backend.architectures.families import granite, granitemoe
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import shared_expert_size
from backend.architectures.gguf_metadata import Metadata

_FUSED_PROJECTIONS = Projections("input_linear", "input_linear", "output_linear")


def _build(config: Config) -> Architecture:
    return granite.granite_decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    return granite.granite_layer(build, experts(build), build.rope())


def experts(build: LayerBuilder) -> Experts:
    if build.config["shared_intermediate_size"] == 0:
        return granitemoe.experts(build)
    shared = SharedExpert(norm=build.feed_forward_norm(), feed_forward=shared_feed_forward(build, "_shexp"))
    return replace(granitemoe.experts(build), shared=shared)


def shared_feed_forward(build: LayerBuilder, gguf_suffix: str) -> DenseFeedForward:
    size = build.config["shared_intermediate_size"]
    apart = build.feed_forward(
        size=size, inside="shared_mlp", names=_FUSED_PROJECTIONS, gguf_suffix=gguf_suffix
    )
    # Safetensors files hold gate and up in one tensor, and GGUF files in two.
    gate_up = with_parts(apart.gate_up, lambda parts: (parts[0], replace(parts[1], first_row=size)))
    return replace(apart, gate_up=gate_up)


def _has_shared_expert(metadata: Metadata) -> bool:
    return shared_expert_size(metadata) > 0


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    shared_size = shared_expert_size(metadata)
    return {**granitemoe.gguf_fields(metadata, config), "shared_intermediate_size": shared_size}


FAMILY = Family(
    model_type="granitemoeshared",
    build=_build,
    tensor_fields=granitemoe.TENSOR_FIELDS | {"shared_intermediate_size": 0},
    other_fields=granite.MULTIPLIERS,
    overflows_float16=True,
    gguf=GgufConvention(
        names=("granitemoe",), applies=_has_shared_expert, config_fields=_gguf_fields, interleaves_rope=True
    ),
)
