"""The text model of Gemma 4 without separate towers for images and sound: Gemma 4's dense layers."""

from backend.architectures.architecture import Architecture
from backend.architectures.families import gemma4
from backend.architectures.family import Config, Family


def _build(config: Config) -> Architecture:
    return gemma4.build_model({**config, "hidden_size_per_layer_input": 0, "enable_moe_block": False})


FAMILY = Family(
    model_type="gemma4_unified_text",
    build=_build,
    tensor_fields=gemma4.TENSOR_FIELDS | {"sliding_window": 1024},
    other_fields=gemma4.OTHER_FIELDS,
    overflows_float16=True,
)
