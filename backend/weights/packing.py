"""The int8 form of a weight matrix.

Each block of 64 columns is multiplied by a Hadamard matrix, which spreads outliers and cancels
against the same rotation of the activations. Each row then gets one scale. Rows are stored in
panels of 16: first the weights as [column pair][row][2], then the 16 float32 scales. Holding the
scales in the same tensor lets transformers and accelerate tie, move and offload it like any other.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from backend.weights.panels import BLOCK, LANES, SCALE_BYTES, whole_blocks, whole_panels

# Large matrices are converted a slab at a time, to bound the float copies.
SLAB_ELEMENTS = 1 << 20


def packed_shape(rows: int, columns: int) -> tuple[int, int]:
    return whole_panels(rows), whole_blocks(columns) + SCALE_BYTES


def slab_rows(columns: int, elements: int = SLAB_ELEMENTS) -> int:
    return max(1, elements // columns // LANES) * LANES


@cache
def _hadamard(device: torch.device) -> Tensor:
    matrix = torch.ones(1, 1, dtype=torch.float32, device="cpu")
    while len(matrix) < BLOCK:
        matrix = torch.cat([torch.cat([matrix, matrix], 1), torch.cat([matrix, -matrix], 1)])
    return (matrix / BLOCK**0.5).to(device)  # type: ignore[no-any-return]


def rotate(values: Tensor) -> Tensor:
    """Pads the last dimension to whole blocks and rotates each, in float32. It is its own inverse."""
    padded = pad(values.float(), (0, -values.shape[-1] % BLOCK))
    return (padded.reshape(-1, BLOCK) @ _hadamard(values.device)).reshape(padded.shape)


def quantize(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated rows in int8, and the float32 scale of each. Every engine's int8 weights come from here."""
    rotated = rotate(weight)
    scales = (rotated.abs().amax(1) / 127).clamp_min(1e-30)
    return rotated.div_(scales[:, None]).round_().to(torch.int8), scales


def pack(weight: Tensor) -> Tensor:
    """[outputs, inputs] floats to the packed form, on the same device."""
    packed = torch.empty(packed_shape(*weight.shape), dtype=torch.int8, device=weight.device)
    step = slab_rows(weight.shape[1])
    for first in range(0, len(weight), step):
        slab = weight[first : first + step]
        rounded, scales = quantize(pad(slab, (0, 0, 0, -len(slab) % LANES)))
        panels = rounded.view(len(rounded) // LANES, LANES, -1, 2).transpose(1, 2).flatten(1)
        target = packed[first : first + step].view(len(panels), -1)
        target[:, : panels.shape[1]] = panels
        target[:, panels.shape[1] :] = scales.view(-1, LANES).view(torch.int8)
    return packed


def _panels(packed: Tensor) -> tuple[Tensor, Tensor]:
    """Views of the weights as [panel, row, column pair, 2], and of the scales as [panel, row]."""
    panels = packed.view(len(packed) // LANES, -1)
    weights = panels[:, : -LANES * SCALE_BYTES]
    scales = panels[:, -LANES * SCALE_BYTES :]
    return weights.unflatten(1, (-1, LANES, 2)).transpose(1, 2), scales.view(torch.float32)


def rotated_weights(packed: Tensor) -> Tensor:
    """All rows as floats, still rotated."""
    weights, scales = _panels(packed)
    return weights.reshape(len(packed), -1) * scales.reshape(-1, 1)


def look_up_rows(packed: Tensor, rows: Tensor, columns: int) -> Tensor:
    """The original rows, as closely as int8 keeps them."""
    weights, scales = _panels(packed)
    panel = rows // LANES
    lane = rows % LANES
    return rotate(weights[panel, lane].flatten(-2) * scales[panel, lane][..., None])[..., :columns]
