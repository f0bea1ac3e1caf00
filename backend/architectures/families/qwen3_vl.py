"""Qwen3-VL's text model: Qwen3 without a window.

Its RoPE has three axes, for time, height and width. Text has the same position on each, so it is plain RoPE.
"""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.families import qwen3
from backend.architectures.family import Config, Family


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    return build.layer(qwen3.attention(build, build.same_window(None)), build.feed_forward())


FAMILY = Family(model_type="qwen3_vl_text", build=_build, tensor_fields=qwen3.FAMILY.tensor_fields)
