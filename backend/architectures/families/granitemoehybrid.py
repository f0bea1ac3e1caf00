"""Granite 4.0, in the models that have no Mamba layers. Without experts, the shared expert stands alone."""

from backend.architectures.architecture import Architecture, Layer, UnsupportedModelError
from backend.architectures.builders import FULL_ATTENTION, LayerBuilder
from backend.architectures.families import granite, granitemoe, granitemoeshared
from backend.architectures.family import Config, Family

_ATTENTION_TYPES = (FULL_ATTENTION, "attention")  # transformers turns the second into the first
_MAMBA_FIELDS = frozenset(
    {
        "mamba_chunk_size",
        "mamba_conv_bias",
        "mamba_d_conv",
        "mamba_d_head",
        "mamba_d_state",
        "mamba_expand",
        "mamba_n_groups",
        "mamba_n_heads",
        "mamba_proj_bias",
        "time_step_limit",
        "time_step_max",
        "time_step_min",
    }
)


def _build(config: Config) -> Architecture:
    layer_types = config["layer_types"]
    if not layer_types or any(layer_type not in _ATTENTION_TYPES for layer_type in layer_types):
        raise UnsupportedModelError("it has Mamba layers")
    return granite.granite_decoder({**config, "layer_types": None}, _layer)


def _layer(build: LayerBuilder) -> Layer:
    rope = build.rope() if build.config.get("position_embedding_type") == "rope" else None
    if build.config["num_local_experts"]:
        return granite.granite_layer(build, granitemoeshared.experts(build), rope)
    return granite.granite_layer(build, granitemoeshared.shared_feed_forward(build, gguf_suffix=""), rope)


FAMILY = Family(
    model_type="granitemoehybrid",
    build=_build,
    tensor_fields=granitemoe.TENSOR_FIELDS | {"layer_types": [], "shared_intermediate_size": 1024},
    other_fields=granite.MULTIPLIERS | {"position_embedding_type"},
    unread_fields=_MAMBA_FIELDS | {"init_method", "normalization_function"},
    overflows_float16=True,
)
