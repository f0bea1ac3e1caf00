"""Mistral: Llama without biases, and with a sliding window in every layer or in none."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    window = build.same_window(build.config.get("sliding_window"))
    return build.layer(build.attention(window=window, rope=build.rope()), build.feed_forward())


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {"sliding_window": None}


FAMILY = Family(
    model_type="mistral",
    build=_build,
    tensor_fields={"tie_word_embeddings": False},
    gguf=GgufConvention(
        # Only the files of models that also see have this name. The others call themselves "llama".
        names=("mistral3",),
        config_fields=_gguf_fields,
        interleaves_rope=True,
    ),
)
