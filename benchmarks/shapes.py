"""The CPU engine on the shapes of published models, with random weights that take no time to make."""

from typing import Any

import numpy as np
import torch
from transformers import AutoConfig

from backend.architectures.architecture import Architecture
from backend.architectures.describe import describe
from backend.architectures.tensors import Matrix, Weight
from backend.engines.cpu.weights import CpuWeights, Layout
from backend.engines.cpu.workspace import aligned_zeros
from backend.weights.formats.block_int8 import BLOCK_INT8
from backend.weights.formats.choice import formats_for
from backend.weights.memory import bytes_of
from backend.weights.panels import LANES

_DISTINCT_ROWS = 8 * LANES  # of a matrix, which then repeat; enough for every expert's row in a router
_SPREAD = 0.02


def _sizes(hidden: int, inner: int, layers: int, heads: int, kv_heads: int, head: int) -> dict[str, Any]:
    return {
        "hidden_size": hidden,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "head_dim": head,
        "tie_word_embeddings": True,
    }


CONFIGS: dict[str, dict[str, Any]] = {
    "SmolLM2-1.7B": _sizes(2048, 8192, 24, 32, 32, 64) | {"model_type": "llama", "vocab_size": 49_152},
    "Granite-MoE": _sizes(1024, 512, 24, 16, 8, 64)
    | {"model_type": "granitemoe", "vocab_size": 49_155, "num_local_experts": 32, "num_experts_per_tok": 8},
    "SmolLM3-3B": _sizes(2048, 11_008, 36, 16, 4, 128) | {"model_type": "smollm3", "vocab_size": 128_256},
    "Gemma-3-1B": _sizes(1152, 6912, 26, 4, 1, 256)
    | {"model_type": "gemma3_text", "vocab_size": 262_144, "sliding_window": 512},
    "Qwen3.5-0.8B": _sizes(1024, 3584, 24, 8, 2, 256)
    | {"model_type": "qwen3_5_text", "vocab_size": 248_320, "linear_num_value_heads": 16},
    "LFM2-1.2B": _sizes(2048, 12_288, 16, 32, 8, 64)
    | {"model_type": "lfm2", "vocab_size": 65_536, "full_attn_idxs": [2, 5, 8, 10, 12, 14]},
}


def architecture_of(name: str, **changes: Any) -> Architecture:
    return describe(AutoConfig.for_model(**CONFIGS[name] | changes).to_dict())


def random_weights(architecture: Architecture) -> CpuWeights:
    torch.manual_seed(0)
    layout = Layout(architecture, formats_for(architecture, BLOCK_INT8))
    memory = aligned_zeros(layout.size, np.uint8)
    for weight, start in layout.offsets.items():
        place = memory[start : start + bytes_of(weight, layout.formats, in_panels=True)]
        pattern = _pattern(weight).view(torch.uint8).flatten().numpy()
        repeats, rest = divmod(len(place), len(pattern))
        place[: len(place) - rest].reshape(repeats, len(pattern))[:] = pattern
        place[len(place) - rest :] = pattern[:rest]
    return CpuWeights(layout, memory)


def _pattern(weight: Weight) -> torch.Tensor:
    if not isinstance(weight, Matrix):
        return torch.ones(LANES)
    format = BLOCK_INT8.unquantised if weight.stays_float else BLOCK_INT8
    return format.pack_panels(format.encode(_SPREAD * torch.randn(_DISTINCT_ROWS, weight.columns)))
