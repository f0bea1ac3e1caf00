"""Mistral: Llama without biases, and with a sliding window in every layer or in none."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    window = build.same_window(build.config.get("sliding_window"))
    return build.layer(build.attention(window=window, rope=build.rope()), build.feed_forward())


# Its GGUF files call themselves "llama".
FAMILY = Family(model_type="mistral", build=_build, tensor_fields={"tie_word_embeddings": False})
