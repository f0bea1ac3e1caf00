"""Tells which tensors of a safetensors checkpoint together stand for one of floats. It needs no torch.

An FP8 tensor comes with a tensor of scales. An MXFP4 tensor is stored as one of blocks and one of scales.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from backend.architectures.tensors import Shape
from backend.weights.folder import StoredTensor
from backend.weights.panels import MXFP4_BLOCK, MXFP4_BLOCK_BYTES

_FLOAT_TYPES = ("BF16", "F16", "F32")
_FP8_TYPES = ("F8_E4M3", "F8_E5M2")
_EXPONENT_TYPES = ("U8", "F8_E8M0")  # of scales that are powers of two

_FP8_SCALES = ("_scale_inv", "_scale")  # under either name, the values are multiplied by them
_MXFP4_BLOCKS = "_blocks"
_MXFP4_SCALES = "_scales"
# For engines that round the activations, or the cache, to FP8 as well.
_ACTIVATION_SCALES = ("activation_scale", ".input_scale", ".kv_scale", ".k_scale", ".v_scale")


class Packing(Enum):
    FLOATS = auto()
    FP8 = auto()
    MXFP4 = auto()
    UNKNOWN = auto()


class PackedTensor(NamedTuple):
    packing: Packing
    shape: Shape  # as floats
    values: str  # the names of the stored tensors
    scales: str | None = None


def packed_tensors(stored: Mapping[str, StoredTensor]) -> dict[str, PackedTensor]:
    """Each under the name that it has in a checkpoint of floats."""
    tensors = [_packed_tensor(name, stored) for name in stored]
    scales = {tensor.scales for tensor in tensors}
    has_fp8 = any(tensor.packing is Packing.FP8 for tensor in tensors)
    return {
        _float_name(tensor): tensor
        for tensor in tensors
        if tensor.values not in scales and not (has_fp8 and tensor.values.endswith(_ACTIVATION_SCALES))
    }


def float_shapes(stored: Mapping[str, StoredTensor]) -> dict[str, Shape]:
    return {name: tensor.shape for name, tensor in packed_tensors(stored).items()}


def _float_name(tensor: PackedTensor) -> str:
    return tensor.values.removesuffix(_MXFP4_BLOCKS) if tensor.packing is Packing.MXFP4 else tensor.values


def _packed_tensor(name: str, stored: Mapping[str, StoredTensor]) -> PackedTensor:
    tensor = stored[name]
    if tensor.dtype in _FLOAT_TYPES:
        return PackedTensor(Packing.FLOATS, tensor.shape, name)

    for scales in (name + ending for ending in _FP8_SCALES):
        if scales in stored and _is_fp8(tensor, stored[scales]):
            return PackedTensor(Packing.FP8, tensor.shape, name, scales)

    scales = name.removesuffix(_MXFP4_BLOCKS) + _MXFP4_SCALES
    if name.endswith(_MXFP4_BLOCKS) and scales in stored and _is_mxfp4(tensor, stored[scales]):
        *rows, blocks = stored[scales].shape
        return PackedTensor(Packing.MXFP4, (*rows, blocks * MXFP4_BLOCK), name, scales)
    return PackedTensor(Packing.UNKNOWN, tensor.shape, name)


def _is_fp8(values: StoredTensor, scales: StoredTensor) -> bool:
    is_matrix = len(values.shape) >= 2
    return is_matrix and values.dtype in _FP8_TYPES and scales.dtype in _FLOAT_TYPES + _EXPONENT_TYPES


def _is_mxfp4(blocks: StoredTensor, scales: StoredTensor) -> bool:
    are_bytes = blocks.dtype == scales.dtype == "U8"
    return are_bytes and len(scales.shape) >= 2 and blocks.shape == (*scales.shape, MXFP4_BLOCK_BYTES)
