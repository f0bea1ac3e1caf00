"""A model's weights as tensors on one device, converted as they are read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from backend.architectures.architecture import Architecture
from backend.architectures.tensors import Matrix, Vector
from backend.engines.twin.planes import PlaneFormat
from backend.weights.checkpoint import Checkpoint
from backend.weights.formats.format import EncodedRows, Formats, Section
from backend.weights.formats.mixed import sections_of

# Only one slab at a time is on the device as floats, so a model loads even if it fits only once converted.
_SLAB_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class Weights:
    """Each section of a mixed matrix is a matrix of its own here. The whole is only in `formats`."""

    device: torch.device
    formats: Formats
    matrices: Mapping[Matrix, EncodedRows]
    vectors: Mapping[Vector, Tensor]  # float32


def read_weights(
    architecture: Architecture,
    formats: Formats,
    checkpoint: Checkpoint,
    device: torch.device,
    report: Callable[[int, int], None],
) -> Weights:
    """Before each weight, `report` is told how many are done and how many there are."""
    all_formats = dict(formats)
    matrices = {}
    vectors = {}
    weights = list(architecture.weights())
    for done, weight in enumerate(weights):
        report(done, len(weights))
        if isinstance(weight, Matrix):
            for section in sections_of(weight, formats[weight]):
                all_formats[section.matrix] = section.format
                matrices[section.matrix] = _read_section(weight, section, checkpoint, device)
        else:
            vectors[weight] = _read_vector(weight, checkpoint, device)
    return Weights(device, all_formats, matrices, vectors)


def _read_section(
    matrix: Matrix, section: Section, checkpoint: Checkpoint, device: torch.device
) -> EncodedRows:
    stored = section.format.empty(section.matrix.rows, matrix.columns, device)
    first_row = 0
    for slab in _slabs(matrix, section, checkpoint, device):
        end_row = first_row + len(slab)
        stored[first_row:end_row] = slab
        first_row = end_row
    return stored


def _slabs(
    matrix: Matrix, section: Section, checkpoint: Checkpoint, device: torch.device
) -> Iterator[EncodedRows]:
    format = section.format
    if not isinstance(format, PlaneFormat):
        return checkpoint.encoded_slabs(matrix, format, _SLAB_ELEMENTS, device, section.parts)
    blocks = checkpoint.encoded_slabs(matrix, format.blocks, _SLAB_ELEMENTS, device, section.parts)
    return map(format.from_blocks, blocks)


def _read_vector(vector: Vector, checkpoint: Checkpoint, device: torch.device) -> Tensor:
    slabs = [slab.float() for slab in checkpoint.slabs(vector, _SLAB_ELEMENTS)]
    return ((torch.cat(slabs) + vector.offset) * vector.scale).to(device)
