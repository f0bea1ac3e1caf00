"""All of a model's weights as one run of bytes, in the form that the kernels read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad

from backend.engines.checkpoint import Checkpoint, Weight
from backend.weights.formats.int8 import pack, packed_shape
from backend.weights.panels import LANES, SCALE_BYTES, SLAB_ELEMENTS, whole_panels

Bytes = NDArray[np.uint8]
# Raise it with any change to these bytes, or the files of an older release would be misread.
LAYOUT_VERSION = 1


@dataclass(frozen=True)
class Place:
    start: int
    panels: int
    width: int  # columns, with their padding


class Layout:
    """Each part is padded to whole panels. Vectors are float32, and matrices int8 or bfloat16."""

    def __init__(self, weights: dict[str, Weight], int8: bool) -> None:
        self.weights = weights
        self.int8 = int8
        self.places: dict[str, Place] = {}
        self.size = 0
        for name, weight in weights.items():
            rows = sum(whole_panels(part.rows) for part in weight.parts)
            width = weight.columns
            row_bytes = 4
            if weight.columns and int8:
                row_bytes = packed_shape(rows, weight.columns)[1]
                width = row_bytes - SCALE_BYTES
            elif weight.columns:
                row_bytes = 2 * width
            self.places[name] = Place(self.size, rows // LANES, width)
            self.size += rows * row_bytes

    def convert(self, checkpoint: Checkpoint, report: Callable[[int, int], None]) -> Iterator[Bytes]:
        """The bytes, a slab at a time."""
        if "head" not in self.weights:
            checkpoint.check_tied_head()
        for done, weight in enumerate(self.weights.values()):
            for slab in checkpoint.slabs(weight, SLAB_ELEMENTS):
                report(done, len(self.weights))
                yield self._converted(slab, weight).contiguous().view(torch.uint8).flatten().numpy()

    def _converted(self, slab: torch.Tensor, weight: Weight) -> torch.Tensor:
        missing = -len(slab) % LANES
        if not weight.columns:
            return pad(slab.float() + weight.offset, (0, missing))
        if self.int8:
            return pack(slab)
        panels = pad(slab.bfloat16(), (0, 0, 0, missing)).view(-1, LANES, weight.columns)
        return panels.transpose(1, 2)
