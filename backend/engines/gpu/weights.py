"""A model's weights on the device, converted as they are read."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from backend.engines.checkpoint import Checkpoint, Weight
from backend.weights.formats.int8 import _quantize as quantize
from backend.weights.panels import SCALE_BYTES, whole_blocks

# Only one slab at a time is on the device as floats, so a model that fits only in int8 loads.
_SLAB_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class Matrix:
    """[outputs, inputs]. With `scales`, the values are int8 and rotated, and the inputs are whole blocks."""

    values: Tensor
    scales: Tensor | None = None


@dataclass(frozen=True)
class Weights:
    matrices: dict[str, Matrix] = field(default_factory=dict)
    vectors: dict[str, Tensor] = field(default_factory=dict)  # float32


def weight_bytes(weights: dict[str, Weight], dtype: torch.dtype, int8: bool) -> int:
    def row_bytes(columns: int) -> int:
        if not columns:
            return torch.float32.itemsize
        return whole_blocks(columns) + SCALE_BYTES if int8 else columns * dtype.itemsize

    return sum(weight.rows * row_bytes(weight.columns) for weight in weights.values())


def load_weights(
    weights: dict[str, Weight],
    checkpoint: Checkpoint,
    device: torch.device,
    dtype: torch.dtype,
    int8: bool,
    report: Callable[[int, int], None],
) -> Weights:
    loaded = Weights()
    for done, (name, weight) in enumerate(weights.items()):
        report(done, len(weights))
        slabs = checkpoint.slabs(weight, _SLAB_ELEMENTS)
        if not weight.columns:
            loaded.vectors[name] = (torch.cat([slab.float() for slab in slabs]) + weight.offset).to(device)
            continue
        columns, kind = (whole_blocks(weight.columns), torch.int8) if int8 else (weight.columns, dtype)
        values = torch.empty(weight.rows, columns, dtype=kind, device=device)
        scales = torch.empty(weight.rows, dtype=torch.float32, device=device) if int8 else None
        end = 0
        for slab in slabs:
            rows = slice(end, end := end + len(slab))
            if scales is None:
                values[rows] = slab
            else:
                values[rows], scales[rows] = quantize(slab.to(device))
        loaded.matrices[name] = Matrix(values, scales)
    return loaded
