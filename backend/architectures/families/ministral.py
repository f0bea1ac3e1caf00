"""The first Ministral: Mistral in which some layers slide and others do not."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(window=build.window_by_layer_type(), rope=build.rope())
    return build.layer(attention, build.feed_forward())


FAMILY = Family(
    model_type="ministral",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "layer_types": [], "sliding_window": 4096},
)
