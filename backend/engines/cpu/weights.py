"""All of a model's weights as one run of bytes, in the form that the kernels read.

They stand in the order of the forward pass. A matrix is in its format's panels, and a vector in float32.
Each part of either is padded to whole panels, and so is each part of each expert. Any change to these bytes
needs a new version in `backend.weights.conversion_cache`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch.nn.functional import pad

from backend.architectures.architecture import Architecture
from backend.architectures.tensors import Matrix, Weight
from backend.weights.checkpoint import Checkpoint
from backend.weights.conversion_cache import Bytes
from backend.weights.formats.format import Formats
from backend.weights.memory import bytes_of
from backend.weights.panels import LANES, SLAB_ELEMENTS


class Layout:
    """Where each weight starts."""

    def __init__(self, architecture: Architecture, formats: Formats) -> None:
        self.formats = formats
        self.offsets: dict[Weight, int] = {}
        self.size = 0
        self._architecture = architecture
        for weight in architecture.weights():
            self.offsets[weight] = self.size
            self.size += bytes_of(weight, formats, in_panels=True)

    def key(self) -> str:
        """All that decides the bytes, apart from the checkpoint."""
        format_names = [self.formats[matrix].name for matrix in self._architecture.matrices()]
        return repr((list(self.offsets), format_names))

    def convert(self, checkpoint: Checkpoint, report: Callable[[int, int], None]) -> Iterator[Bytes]:
        """The bytes, a slab at a time. `report` is told how many weights are done, out of how many."""
        checkpoint.check_tied_head(self._architecture)
        for done, weight in enumerate(self.offsets):
            for slab in self._converted_slabs(checkpoint, weight):
                report(done, len(self.offsets))
                yield slab.view(torch.uint8).flatten().numpy()

    def _converted_slabs(self, checkpoint: Checkpoint, weight: Weight) -> Iterator[torch.Tensor]:
        if isinstance(weight, Matrix):
            for format, rows in checkpoint.section_slabs(weight, self.formats[weight], SLAB_ELEMENTS):
                yield format.pack_panels(rows)
            return
        for slab in checkpoint.slabs(weight, SLAB_ELEMENTS):
            numbers = (slab.float() + weight.offset) * weight.scale
            yield pad(numbers, (0, -len(slab) % LANES))


@dataclass(frozen=True)
class CpuWeights:
    layout: Layout
    memory: Bytes

    @property
    def size(self) -> int:
        return self.layout.size

    def address(self, weight: Weight) -> int:
        return self.memory.ctypes.data + self.layout.offsets[weight]
