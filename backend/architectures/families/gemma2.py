"""Gemma 2: a norm after each half of a layer too, sliding layers, and caps on scores and logits."""

from collections.abc import Callable

from backend.architectures.architecture import Architecture, Attention, Layer
from backend.architectures.builders import SLIDING_ATTENTION, LayerBuilder, decoder, with_layer_pattern
from backend.architectures.families import gemma
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf_metadata import Metadata

_USUAL_WINDOW = 4096
TENSOR_FIELDS = gemma.TENSOR_FIELDS | {"layer_types": [], "sliding_window": _USUAL_WINDOW}
OTHER_FIELDS = frozenset(
    {"hidden_activation", "query_pre_attn_scalar", "attn_logit_softcapping", "final_logit_softcapping"}
)
_LAYERS_OF_27B = 46


def _build(config: Config) -> Architecture:
    return gemma_decoder(with_layer_pattern(config, SLIDING_ATTENTION, period=2), _layer)


def gemma_decoder(config: Config, build_layer: Callable[[LayerBuilder], Layer]) -> Architecture:
    return decoder(
        config,
        build_layer,
        norm_offset=1,
        embedding_scale=config["hidden_size"] ** 0.5,
        logit_cap=config.get("final_logit_softcapping") or None,
    )


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.window_by_layer_type(),
        rope=build.rope(),
        qkv_bias=build.config["attention_bias"],
        output_bias=build.config["attention_bias"],
        scale=attention_scale(build.config),
        score_cap=build.config.get("attn_logit_softcapping") or None,
    )
    return layer_with_four_norms(build, attention)


def attention_scale(config: Config) -> float | None:
    scalar = config.get("query_pre_attn_scalar")
    return scalar**-0.5 if scalar else None


def layer_with_four_norms(build: LayerBuilder, attention: Attention) -> Layer:
    return Layer(
        mixer_norm=build.norm("input_layernorm", "attn_norm"),
        mixer=attention,
        mixer_output_norm=build.norm("post_attention_layernorm", "post_attention_norm"),
        feed_forward_norm=build.norm("pre_feedforward_layernorm", "ffn_norm"),
        feed_forward=build.feed_forward(activation_field="hidden_activation"),
        feed_forward_output_norm=build.norm("post_feedforward_layernorm", "post_ffw_norm"),
    )


def gguf_score_fields(metadata: Metadata, config: Config, layers_of_27b: int) -> Config:
    # A GGUF file does not state the scale of the scores. Only the 27B model has an unusual one.
    query_scalar = config["head_dim"]
    if config["num_hidden_layers"] == layers_of_27b:
        query_scalar = config["hidden_size"] // config["num_attention_heads"]
    return {
        "query_pre_attn_scalar": query_scalar,
        "attn_logit_softcapping": metadata.number("attn_logit_softcapping", 0) or None,
        "final_logit_softcapping": metadata.number("final_logit_softcapping", 0) or None,
    }


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    window = metadata.count("attention.sliding_window", _USUAL_WINDOW)
    return {**gguf_score_fields(metadata, config, _LAYERS_OF_27B), "sliding_window": window}


FAMILY = Family(
    model_type="gemma2",
    build=_build,
    tensor_fields=TENSOR_FIELDS,
    other_fields=OTHER_FIELDS,
    gguf=GgufConvention(names=("gemma2",), config_fields=_gguf_fields),
    overflows_float16=True,
    heads_must_divide_hidden_size=True,
)
