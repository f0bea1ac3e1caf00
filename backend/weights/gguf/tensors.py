"""A GGUF file's tensors as floats, under transformers' names and in its order."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize

from backend.errors import CaesuraError
from backend.weights.gguf.header import Header, TensorPlace
from backend.weights.gguf.naming import transformers_name

# For these, llama.cpp rotates neighbouring dimensions, where transformers pairs the two halves.
_INTERLEAVED = ("llama", "granite", "smollm3")
_SLAB_ELEMENTS = 1 << 22


def read_floats(place: TensorPlace) -> torch.Tensor:
    """Matrices come as 16-bit floats, a slab at a time, so that no float32 copy of one is ever held."""
    try:
        kind = GGMLQuantizationType(place.kind)
        (block, block_bytes), columns = GGML_QUANT_SIZES[kind], place.shape[-1]
        narrow = torch.bfloat16 if kind is GGMLQuantizationType.BF16 else torch.float16
        out = torch.empty(place.shape, dtype=narrow if len(place.shape) > 1 else torch.float32)
        with place.path.open("rb") as file:
            file.seek(place.start)
            for slab in out.view(-1, columns).split(max(1, _SLAB_ELEMENTS // columns)):
                stored = np.fromfile(file, np.uint8, slab.numel() // block * block_bytes)
                slab.copy_(torch.from_numpy(dequantize(stored.reshape(len(slab), -1), kind)))
    except (ValueError, RuntimeError, NotImplementedError) as error:
        raise CaesuraError(
            f"{place.path.name} is cut short, or uses a quantisation that Caesura cannot read; "
            "download it again, or choose its Q8_0 or Q4_K_M version."
        ) from error
    return out


class GgufTensors:
    """It answers as an open safetensors file does."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._places = {
            transformers_name(name, header.architecture): place
            for name, place in header.tensors.items()
            if not name.startswith("rope_")  # those go into the config
        }

    def keys(self) -> list[str]:
        return list(self._places)

    def get_slice(self, name: str) -> Any:
        return SimpleNamespace(get_shape=lambda: list(self._places[name].shape), get_dtype=lambda: "F32")

    def get_tensor(self, name: str) -> torch.Tensor:
        tensor = read_floats(self._places[name])
        header = self._header
        if header.architecture in _INTERLEAVED and (".q_proj." in name or ".k_proj." in name):
            heads = header.own("attention.head_count")
            heads = header.own("attention.head_count_kv", heads) if ".k_proj." in name else heads
            return torch.unflatten(tensor, 0, (heads, -1, 2)).transpose(1, 2).reshape(tensor.shape)
        # Gemma's norms are stored with their 1 already added.
        return tensor - 1 if header.architecture.startswith("gemma") and "norm" in name else tensor
