"""A GGUF file's weights as floats, in the tensors of a safetensors checkpoint, for the reference engine."""

from dataclasses import replace

import torch
from torch import Tensor

from backend.architectures.architecture import Architecture, GatedDeltaNet
from backend.architectures.tensors import EXPERT, NO_TENSOR, Matrix, Part, Weight
from backend.weights.checkpoint import Checkpoint
from backend.weights.panels import SLAB_ELEMENTS


def read_state_dict(
    architecture: Architecture, checkpoint: Checkpoint, dtype: torch.dtype
) -> dict[str, Tensor]:
    """`dtype` is for the matrices. What is small stays in float32."""
    shapes = architecture.tensor_shapes()
    tensors: dict[str, Tensor] = {}
    for weight in architecture.weights():
        is_small = not isinstance(weight, Matrix) or weight.stays_float
        for part in weight.parts:
            if part.tensor == NO_TENSOR:
                continue
            for name in set(_names_by_expert(weight, part)) - tensors.keys():
                tensors[name] = torch.empty(
                    shapes[name], dtype=torch.float32 if is_small else dtype, device="cpu"
                )
            _copy_part(weight, part, checkpoint, tensors)

    for layer in architecture.layers:
        if isinstance(layer.mixer, GatedDeltaNet) and layer.mixer.tiles_key_heads:
            _group_value_heads(layer.mixer, tensors)
    return tensors


def _names_by_expert(weight: Weight, part: Part) -> list[str]:
    return [part.tensor.safetensors.replace(EXPERT, str(expert)) for expert in range(weight.experts or 1)]


def _copy_part(weight: Weight, part: Part, checkpoint: Checkpoint, tensors: dict[str, Tensor]) -> None:
    slabs = checkpoint.slabs(replace(weight, parts=(part,)), SLAB_ELEMENTS)
    rows = torch.tensor(part.stored_rows(), device="cpu")
    for expert, name in enumerate(_names_by_expert(weight, part)):
        is_stacked = weight.experts is not None and EXPERT not in part.tensor.safetensors
        target = _rows_first(tensors[name][expert] if is_stacked else tensors[name], weight, part)
        done = 0
        while done < part.rows:
            slab = next(slabs)
            target[rows[done : done + len(slab)]] = slab.to(target.dtype)
            done += len(slab)


def _rows_first(tensor: Tensor, weight: Weight, part: Part) -> Tensor:
    """A view of the tensor, in the shape in which a `Checkpoint` gives the part."""
    if part.tap:
        return tensor[:, 0, part.tap.position]
    if part.transposed:
        return tensor.T if isinstance(weight, Matrix) else tensor[0]
    return tensor


def _group_value_heads(delta_net: GatedDeltaNet, tensors: dict[str, Tensor]) -> None:
    """transformers needs the value heads that share a key head to be neighbours."""

    def group(rows: Tensor) -> None:
        group_size = delta_net.value_heads // delta_net.key_heads
        grouped = torch.unflatten(rows, 0, (group_size, delta_net.key_heads, -1)).transpose(0, 1)
        rows.copy_(grouped.flatten(0, 2).clone())

    _queries, _keys, *value_parts = delta_net.projection.weight.parts
    _queries, _keys, value_channels = delta_net.taps[0].parts  # the other taps are in the same rows
    for part in (
        *value_parts,
        value_channels,
        *delta_net.log_decay_rate.parts,
        *delta_net.time_step_bias.parts,
    ):
        group(tensors[part.tensor.safetensors][part.first_row : part.first_row + part.rows])
    (output,) = delta_net.output.weight.parts
    group(tensors[output.tensor.safetensors].T)
