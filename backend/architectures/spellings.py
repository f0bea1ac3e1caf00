"""The names under which checkpoints of one family can hold the same weights.

A family's file uses the names of its published checkpoints. Fine-tuned ones are often saved under the names
that transformers uses in memory, or with their experts stacked the other way.
"""

import re
from typing import NamedTuple

from backend.architectures.tensors import EXPERT


class ExpertNames(NamedTuple):
    """How the names of the experts' matrices end. If they are stacked, one tensor holds gate and up."""

    gate: str
    up: str
    down: str

    @property
    def are_stacked(self) -> bool:
        return EXPERT not in self.down


def _apart(gate: str, up: str, down: str) -> ExpertNames:
    return ExpertNames(*(f"experts.{EXPERT}.{module}.weight" for module in (gate, up, down)))


def _stacked(gate_up: str, down: str) -> ExpertNames:
    return ExpertNames(gate_up, gate_up, down)


EXPERT_NAMES = (
    _apart("gate_proj", "up_proj", "down_proj"),
    _apart("w1", "w3", "w2"),
    _stacked("experts.gate_up_proj", "experts.down_proj"),
    _stacked("input_linear.weight", "output_linear.weight"),
)

# Pieces of published names, each with what transformers puts in its place.
RENAMINGS = {
    ".block_sparse_moe.": ".mlp.",
    ".router.layer.": ".router.",
    ".mlp.moe_statics.": ".mlp.gate.moe_statics.",
    ".self_attn.gate_proj.": ".self_attn.g_proj.",
}

# Where a model that also sees or hears keeps its text model, and what a text-only checkpoint has there.
# The first that fits counts.
TEXT_PREFIXES = {
    "model.language_model.": "model.",
    "language_model.model.": "model.",
    "language_model.lm_head.": "lm_head.",
    "language_model.": "model.",
    "model.text_model.": "model.",
}

# Modules beside the text model: those for pictures and sound, and those that draft further tokens.
_OTHER_MODULES = (
    "audio_tower",
    "connector",
    "embed_audio",
    "embed_vision",
    "mtp",
    "mtp_block",
    "mtp_emb_norm",
    "mtp_hidden_norm",
    "mtp_linear_proj",
    "multi_modal_projector",
    "vision_embedder",
    "vision_model",
    "vision_tower",
    "visual",
)
SPARE_PREFIXES = tuple(f"{parent}{module}." for parent in ("", "model.") for module in _OTHER_MODULES)

# A tensor of a layer: the layer's number, and the rest of the name.
LAYER_TENSOR = re.compile(r"model\.layers\.(\d{1,9})\.(.+)")
# A layer after the last one drafts further tokens if it has this tensor.
SIGN_OF_A_DRAFTING_LAYER = "eh_proj.weight"
# A layer that uses an earlier layer's cache may still come with these modules.
KEY_AND_VALUE_MODULES = ("self_attn.k_proj.", "self_attn.v_proj.", "self_attn.k_norm.", "self_attn.v_norm.")
# Older checkpoints hold these tables, which follow from the config.
DERIVED_TABLES = ("rotary_emb.inv_freq", "position_ids")
