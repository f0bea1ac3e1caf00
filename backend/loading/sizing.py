"""How large any model's weights are, from its config alone. It imports transformers' modelling code."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from backend.engines.reference.conversion import swap_in_int8_layers
from backend.refusal import cannot_chat


@dataclass(frozen=True)
class Size:
    """A network's weights: bytes that are int8, and how many numbers stay in floating point."""

    int8_bytes: int
    floats: int
    table_bytes: int = 0

    def bytes_in(self, dtype: torch.dtype) -> int:
        return self.int8_bytes + self.floats * dtype.itemsize + self.table_bytes


def measure(config: Any, name: str, int8: bool) -> Size:
    kind = type(config)
    is_encoder = kind in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    if is_encoder or kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise cannot_chat(name)
    with torch.device("meta"):
        outline = transformers.AutoModelForCausalLM.from_config(deepcopy(config), trust_remote_code=False)
    if int8:
        swap_in_int8_layers(outline)
    weights = [w for key, w in outline.named_parameters() if key not in outline.all_tied_weights_keys]
    packed = sum(weight.numel() for weight in weights if weight.dtype == torch.int8)
    # Older families keep masks and position tables, which grow with the context that the config names.
    table_bytes = sum(buffer.nbytes for buffer in outline.buffers())
    return Size(packed, sum(weight.numel() for weight in weights) - packed, table_bytes)
