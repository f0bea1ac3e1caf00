"""The kinds of model whose pictures Caesura can read, and where their checkpoints keep the vision tower."""

from dataclasses import dataclass
from enum import Enum, auto


class PictureLayout(Enum):
    """How a picture becomes tokens. `backend/vision/layouts` has a file for each."""

    SMOLVLM = auto()
    GEMMA_3 = auto()
    GEMMA_4 = auto()
    GEMMA_4_UNIFIED = auto()
    QWEN = auto()
    PIXTRAL = auto()


@dataclass(frozen=True)
class Tower:
    layout: PictureLayout
    modules: tuple[str, ...]  # of transformers' model: all that lies between pixels and embeddings
    rope_sections: tuple[int, ...] = ()  # transformers' default for `mrope_section`


_SMOLVLM = Tower(PictureLayout.SMOLVLM, ("vision_model", "connector"))
_QWEN_3 = Tower(PictureLayout.QWEN, ("visual",), rope_sections=(24, 20, 20))
_QWEN_3_5 = Tower(PictureLayout.QWEN, ("visual",), rope_sections=(11, 11, 10))

# By `model_type`. Each is also one of the `WRAPPERS`.
TOWERS = {
    "gemma3": Tower(PictureLayout.GEMMA_3, ("vision_tower", "multi_modal_projector")),
    "gemma4": Tower(PictureLayout.GEMMA_4, ("vision_tower", "embed_vision")),
    "gemma4_unified": Tower(PictureLayout.GEMMA_4_UNIFIED, ("embed_vision",)),
    "idefics3": _SMOLVLM,
    "mistral3": Tower(PictureLayout.PIXTRAL, ("vision_tower", "multi_modal_projector")),
    "qwen3_5": _QWEN_3_5,
    "qwen3_5_moe": _QWEN_3_5,
    "qwen3_vl": _QWEN_3,
    "qwen3_vl_moe": _QWEN_3,
    "smolvlm": _SMOLVLM,
}

# Starts of names that differ between published checkpoints and transformers' releases, and their plain forms.
_OTHER_STARTS = {
    "vision_tower.vision_model.": "vision_tower.",
    "vision_embedder.": "embed_vision.",
    "embed_vision.multimodal_embedder.": "embed_vision.",
}


def plain_name(tensor: str) -> str:
    """One name for a tensor of a tower, whether it comes from a checkpoint or from transformers' model."""
    tensor = tensor.removeprefix("model.")
    for start, plain in _OTHER_STARTS.items():
        if tensor.startswith(start):
            return plain + tensor.removeprefix(start)
    return tensor
