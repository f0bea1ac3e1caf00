"""A GGUF file's tensors as floats, under transformers' names and in its order of rows."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize

from backend.architectures.architecture import Architecture, Attention
from backend.architectures.tensors import Shape, Vector
from backend.errors import CaesuraError
from backend.weights.gguf.header import Header, TensorPlace
from backend.weights.gguf.naming import convention_of, module_of, outline_of, transformers_names
from backend.weights.gguf.stored import open_tensor
from backend.weights.gguf.types import quantised_type
from backend.weights.tensor_file import LazyTensor, RowIndex

_SLAB_ELEMENTS = 1 << 22


def read_floats(place: TensorPlace) -> torch.Tensor:
    """A vector comes as float32, and a matrix as 16-bit floats."""
    return _read_rows(place, 0, place.shape[0])


def _read_rows(place: TensorPlace, first: int, end: int) -> torch.Tensor:
    try:
        return _dequantize(place, first, end)
    except (ValueError, RuntimeError, NotImplementedError) as error:
        raise CaesuraError(
            f"{place.path.name} is cut short, or uses a quantisation that Caesura cannot read; "
            "download it again, or choose its Q8_0 or Q4_K_M version."
        ) from error


def _dequantize(place: TensorPlace, first: int, end: int) -> torch.Tensor:
    """Works a slab at a time, so that no float32 copy of a whole matrix is ever held."""
    ggml_type = GGMLQuantizationType(place.kind)
    block_weights, block_bytes = GGML_QUANT_SIZES[ggml_type]
    columns = place.shape[-1]
    if len(place.shape) == 1:
        dtype = torch.float32
    elif ggml_type is GGMLQuantizationType.BF16:
        dtype = torch.bfloat16
    else:
        dtype = torch.float16

    floats = torch.empty(end - first, *place.shape[1:], dtype=dtype)
    skipped_weights = first * math.prod(place.shape[1:])
    rows_in_a_slab = max(1, _SLAB_ELEMENTS // columns)
    with place.path.open("rb") as file:
        file.seek(place.start + skipped_weights // block_weights * block_bytes)
        for slab in floats.view(-1, columns).split(rows_in_a_slab):
            stored_bytes = slab.numel() // block_weights * block_bytes
            stored_rows = np.fromfile(file, np.uint8, stored_bytes).reshape(len(slab), -1)
            slab.copy_(torch.from_numpy(dequantize(stored_rows, ggml_type)))
    return floats


@dataclass(frozen=True)
class _LazyMatrix:
    place: TensorPlace

    def __getitem__(self, rows: RowIndex) -> torch.Tensor:
        assert isinstance(rows, slice)  # no family with experts is read from GGUF files
        first, end, _step = rows.indices(self.place.shape[0])
        return _read_rows(self.place, first, end)


class GgufTensors:
    """A `TensorFile` that undoes what llama.cpp's converter did to the tensors."""

    def __init__(self, header: Header) -> None:
        self._places = {
            name: header.tensors[gguf_name]
            for gguf_name, name in transformers_names(header).items()
            if not gguf_name.startswith("rope_")  # RoPE's factors go into the config instead
        }
        architecture = outline_of(header)
        self._norm_offsets = _norm_offsets(architecture)
        self._interleaved_heads: dict[str, int] = {}
        if convention_of(header).interleaves_rope:
            self._interleaved_heads = _heads_of_rotated_modules(architecture)

    def names(self) -> list[str]:
        return list(self._places)

    def float_shape(self, name: str) -> Shape:
        return self._places[name].shape

    def quantised_types(self) -> dict[str, str]:
        return {name: kind for name, place in self._places.items() if (kind := quantised_type(place.kind))}

    def read(self, name: str) -> LazyTensor:
        place = self._places[name]
        heads = self._interleaved_heads.get(module_of(name))
        if len(place.shape) == 2 and quantised_type(place.kind):
            rows = torch.arange(place.shape[0])
            return open_tensor(place, rows.view(heads, -1, 2).transpose(1, 2).flatten() if heads else None)
        if len(place.shape) == 2 and not heads:
            return _LazyMatrix(place)

        tensor = read_floats(place)
        if heads:
            # Rows 0, 1, 2, 3, ... of each head become 0, 2, ..., 1, 3, ...
            return torch.unflatten(tensor, 0, (heads, -1, 2)).transpose(1, 2).reshape(tensor.shape)
        if name in self._norm_offsets:  # the converter has already added it
            return tensor - self._norm_offsets[name]
        return tensor


def _norm_offsets(architecture: Architecture) -> dict[str, float]:
    """For the tensor of each norm that has one."""
    offsets = {}
    for weight in architecture.weights():
        if isinstance(weight, Vector) and weight.offset:
            for part in weight.parts:
                offsets[part.tensor.safetensors] = weight.offset
    return offsets


def _heads_of_rotated_modules(architecture: Architecture) -> dict[str, int]:
    """The query and key projections, each with its number of heads."""
    heads = {}
    for layer in architecture.layers:
        attention = layer.mixer
        if not isinstance(attention, Attention):
            continue
        queries, keys, *_others = attention.qkv.weight.parts
        heads[module_of(queries.tensor.safetensors)] = attention.heads
        heads[module_of(keys.tensor.safetensors)] = attention.kv_heads
    return heads
