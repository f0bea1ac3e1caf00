"""The text model of Qwen3-VL with experts: Qwen3-MoE, whose experts are stored stacked and transposed."""

from backend.architectures.architecture import Architecture, Experts, FeedForward, Layer, Router
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.expert_builders import router_linear, stacked_experts
from backend.architectures.families import qwen2_moe, qwen3, qwen3_moe
from backend.architectures.family import Config, Family


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    return build.layer(qwen3.attention(build, build.same_window(None)), _feed_forward(build))


def _feed_forward(build: LayerBuilder) -> FeedForward:
    config = build.config
    count = qwen3_moe.expert_count(config)
    if qwen2_moe.is_dense(build, count):
        return build.feed_forward()

    router = Router(
        norm=build.feed_forward_norm(),
        linear=router_linear(build, "mlp.gate", count),
        scoring="softmax",
        normalizes=True,
    )
    feed_forward = stacked_experts(
        build,
        "mlp.experts.gate_up_proj",
        "mlp.experts.down_proj",
        count=count,
        size=config["moe_intermediate_size"],
        transposed=True,
    )
    return Experts(
        count=count, per_token=config["num_experts_per_tok"], router=router, feed_forward=feed_forward
    )


FAMILY = Family(
    model_type="qwen3_vl_moe_text",
    build=_build,
    tensor_fields={
        **qwen3_moe.FAMILY.tensor_fields,
        "tie_word_embeddings": True,
        "num_experts": 60,
        "num_experts_per_tok": 4,
        "moe_intermediate_size": 1408,
    },
    unread_fields=frozenset({"norm_topk_prob"}),
)
