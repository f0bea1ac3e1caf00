"""Random matrices in GGUF's quantised types. Every bit is random but for the scales, which are plausible."""

import math

import torch

from backend.architectures.tensors import Matrix, stored_shapes
from backend.weights.checkpoint import Checkpoint
from backend.weights.formats.blocks import BLOCK_FORMATS
from backend.weights.formats.choice import NATIVE_FORMATS
from backend.weights.formats.format import EncodedRows
from backend.weights.formats.mixed import sections_of
from backend.weights.formats.mxfp4 import MXFP4
from backend.weights.tensor_file import QuantisedTensor
from tests.support.mixed_model import random_tensors

_TYPE_NAMES = {format: name for name, format in NATIVE_FORMATS.items()}


def random_rows(format, rows, columns, seed=0, spread=0.1):
    """Its weights lie around zero, with a standard deviation near `spread`."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(256, format.empty(rows, columns, "cpu").values.shape, generator=generator).byte()
    if format == MXFP4:
        middle = 127 + round(math.log2(spread / 3))
        scales = torch.randint(middle - 1, middle + 2, (rows, values.shape[1] // 16), generator=generator)
        return EncodedRows(values, scales.byte())

    halves = values.view(torch.float16).view(rows, -1, format.block_bytes // 2)
    scale, *offset = (halves[..., place // 2] for place in format.float_places)
    encoded = EncodedRows(values)

    def weights_with(scale_value, offset_value):
        scale.fill_(scale_value)
        if offset:
            offset[0].fill_(offset_value)
        return format.decode(encoded, columns).view(rows, -1, format.block_columns)

    # Each block's offset brings its mean to zero, as a real quantiser's does.
    levels = weights_with(1, 0)
    offset_ratios = torch.zeros(scale.shape)
    if offset:
        offset_steps = weights_with(0, 1)
        offset_ratios = -levels.mean(2) / offset_steps.mean(2)
        levels += offset_ratios[..., None] * offset_steps

    sizes = spread / levels.std(2) * torch.empty(scale.shape).uniform_(0.5, 1.5, generator=generator)
    signs = 1 - 2 * torch.randint(2, scale.shape, generator=generator)
    scale.copy_(sizes * signs)
    if offset:
        offset[0].copy_(scale * offset_ratios)
    return encoded


def random_gguf_bytes(type_name, shape, seed=0, spread=0.1):
    """For `GGUFWriter.add_tensor`. `shape` is that of the weights, with the columns last."""
    import gguf  # the GPU checks use this module where that package is missing

    *rows, columns = shape
    if type_name not in BLOCK_FORMATS:
        weights = spread * torch.randn(shape, generator=torch.Generator().manual_seed(seed))
        return gguf.quantize(weights.numpy(), gguf.GGMLQuantizationType[type_name])
    encoded = random_rows(BLOCK_FORMATS[type_name], math.prod(rows), columns, seed, spread)
    return encoded.values.view(*rows, -1).numpy()


class _EncodedInMemory(QuantisedTensor):
    def __init__(self, format, shape, seed, spread):
        self.format = format
        self.shape = shape
        self.columns = shape[-1]
        self._rows = random_rows(format, math.prod(shape[:-1]), self.columns, seed, spread)

    def encoded(self, index):
        expert, rows = index if isinstance(index, tuple) else (0, index)
        per_expert = self.shape[-2]
        return self._rows[expert * per_expert : (expert + 1) * per_expert][rows]


class _RandomFile:
    def __init__(self, tensors):
        self._tensors = tensors

    def names(self):
        return list(self._tensors)

    def float_shape(self, name):
        return tuple(self._tensors[name].shape)

    def quantised_types(self):
        tensors = self._tensors.items()
        return {name: _TYPE_NAMES[each.format] for name, each in tensors if isinstance(each, QuantisedTensor)}

    def read(self, name):
        return self._tensors[name]


def checkpoint_in(architecture, formats, spread=0.1):
    """Random weights, stored in each section's format if that is one of GGUF's, and else as floats.

    Parts that share a tensor must share a format.
    """
    tensors = random_tensors(architecture)
    seeds = {name: seed for seed, name in enumerate(tensors)}
    for matrix in architecture.matrices():
        for section in sections_of(matrix, formats[matrix]):
            if section.format in _TYPE_NAMES:
                for name in _tensor_names(section.matrix):
                    tensors[name] = _EncodedInMemory(section.format, tensors[name].shape, seeds[name], spread)
    return Checkpoint([_RandomFile(tensors)])


def _tensor_names(matrix: Matrix):
    assert not any(part.transposed for part in matrix.parts), "blocks run along the rows of a stored tensor"
    return stored_shapes([matrix])
