"""Qwen3-MoE: Qwen3 with experts, and with a sliding window in every layer or in none."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.families import qwen2_moe, qwen3
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import has_attention_bias
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = qwen3.attention(build, build.same_window(build.config.get("sliding_window")))
    count = expert_count(build.config)
    if qwen2_moe.is_dense(build, count):
        return build.layer(attention, build.feed_forward())
    return build.layer(attention, qwen2_moe.experts(build, build.feed_forward_norm(), count))


def expert_count(config: Config) -> int:
    """Published configs use the second name. transformers turns it into the first."""
    count = config["num_local_experts"]
    return int(config["num_experts"] if count is None else count)


def gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        **qwen2_moe.gguf_expert_fields(metadata),
        "attention_bias": has_attention_bias(metadata),
        "norm_topk_prob": metadata.flag("norm_top_k_prob", True),  # only Ollama states it
    }


FAMILY = Family(
    model_type="qwen3_moe",
    build=_build,
    tensor_fields={
        **qwen2_moe.DENSE_LAYER_FIELDS,
        "tie_word_embeddings": False,
        "attention_bias": False,
        "num_experts": 128,
        "num_local_experts": None,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": 768,
    },
    other_fields=frozenset({"norm_topk_prob", "use_sliding_window"}),
    unread_fields=frozenset({"max_window_layers"}),
    gguf=GgufConvention(names=("qwen3moe", "qwen3vlmoe"), config_fields=gguf_fields),
)
