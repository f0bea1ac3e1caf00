"""Qwen3.5 and 3.6 with experts, and a gated shared expert, in every layer."""

from backend.architectures.architecture import Architecture, Experts, Layer, Router
from backend.architectures.builders import LayerBuilder
from backend.architectures.expert_builders import gated_shared_expert, router_linear, stacked_experts
from backend.architectures.families import qwen3_5
from backend.architectures.family import DECODER_SIZES, Config, Family, GgufConvention
from backend.architectures.gguf.fields import expert_fields, expert_size, shared_expert_size
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return qwen3_5.hybrid_decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    config = build.config
    count = config["num_experts"]
    size = config["moe_intermediate_size"]
    norm = qwen3_5.feed_forward_norm(build)
    experts = Experts(
        count=count,
        per_token=config["num_experts_per_tok"],
        router=Router(
            norm=norm, linear=router_linear(build, "mlp.gate", count), scoring="softmax", normalizes=True
        ),
        feed_forward=stacked_experts(
            build, "mlp.experts.gate_up_proj", "mlp.experts.down_proj", count=count, size=size
        ),
        shared=gated_shared_expert(build, norm),
    )
    return qwen3_5.hybrid_layer(build, experts, qwen3_5.projection_parts(build))


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        **qwen3_5.gguf_fields(metadata, config),
        **expert_fields(metadata, "num_experts"),
        "moe_intermediate_size": expert_size(metadata),
        "shared_expert_intermediate_size": shared_expert_size(metadata),
    }


FAMILY = Family(
    model_type="qwen3_5_moe_text",
    build=_build,
    sizes=DECODER_SIZES,
    tensor_fields={
        **qwen3_5.TENSOR_FIELDS,
        "num_experts": 256,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
    },
    other_fields=qwen3_5.OTHER_FIELDS,
    unread_fields=qwen3_5.UNREAD_FIELDS,
    gguf=GgufConvention(names=("qwen35moe",), config_fields=_gguf_fields, other_names=qwen3_5.OLLAMA_NAMES),
)
