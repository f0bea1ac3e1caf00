"""How much memory a model will take, from as much as its config tells."""

from typing import Any

from backend.architectures.families import FAMILIES
from backend.architectures.other_kinds import DO_NOT_SHRINK_IN_INT8
from backend.catalog.judgement.configs import text_config, text_kind
from backend.catalog.judgement.declared import has_common_experts
from backend.catalog.judgement.limits import is_count
from backend.catalog.judgement.quantised import quantisation_of
from backend.catalog.judgement.shapes import outline_of
from backend.weights.footprint import (
    USUAL_CHAT,
    Footprint,
    from_parameters,
    on_fast_engine,
    on_reference_engine,
)
from backend.weights.formats.mxfp4 import MXFP4
from backend.weights.memory import parameters_in

_EXPERT_COUNTS = ("num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts")
# Beside its text model, a checkpoint may hold towers for images and sound, but never as much again.
_LEAST_TEXT_SHARE = 0.5


def footprint_of(
    config: dict[str, Any], parameters: int, stores_head: bool | None = None, length: int = USUAL_CHAT
) -> Footprint | None:
    """`parameters` is the number in its files, or 0 if that is not known."""
    architecture = outline_of(config, stores_head)
    if architecture and parameters_in(architecture) >= _LEAST_TEXT_SHARE * parameters:
        return on_fast_engine(architecture, length)
    if not parameters:
        return None

    if text_kind(config) not in FAMILIES:
        return on_reference_engine(
            parameters, text_config(config), _shrinks_on_reference_engine(config), length
        )
    if quantisation_of(config) == MXFP4.name:
        return from_parameters(parameters, float_format=MXFP4, int8_format=MXFP4)
    return from_parameters(parameters)


def _shrinks_on_reference_engine(config: dict[str, Any]) -> bool:
    kind = text_kind(config)
    if quantisation_of(config) or kind in DO_NOT_SHRINK_IN_INT8:
        return False
    text = text_config(config)
    has_experts = any(is_count(text.get(field)) and text[field] > 1 for field in _EXPERT_COUNTS)
    return not has_experts or has_common_experts(kind)
