"""Reads the weights of an `Architecture` from a model's files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import safe_open
from torch import Tensor

from backend.architectures.architecture import Architecture, UnsupportedModelError
from backend.architectures.builders import HEAD
from backend.architectures.tensors import EXPERT, NO_TENSOR, Matrix, Part, Shape, Weight
from backend.weights.panels import slab_rows

_HEAD = HEAD.weight.safetensors
# A checkpoint may hold these although the model does not read them.
_SPARE_TENSORS = (_HEAD, "rotary_emb.inv_freq")
_FLOAT_TYPES = ("BF16", "F16", "F32")


class TensorFile(Protocol):
    """Tensors under transformers' names, whatever the file itself calls them."""

    def names(self) -> list[str]: ...

    def float_shape(self, name: str) -> Shape | None:
        """None if the tensor cannot be read as floats."""

    def read(self, name: str) -> Tensor: ...


class Checkpoint:
    def __init__(self, files: Sequence[TensorFile]) -> None:
        self._file_of = {name: file for file in files for name in file.names()}

    def check(self, architecture: Architecture) -> None:
        """The files must hold the model's tensors as floats, and no others that matter. It reads headers."""
        expected = architecture.tensor_shapes()
        for name, shape in expected.items():
            if name not in self._file_of or self._file_of[name].float_shape(name) != shape:
                raise _not_as_described(name)
        for name in sorted(self._file_of.keys() - expected.keys()):
            if not name.endswith(_SPARE_TENSORS):
                raise _not_as_described(name)

    def check_tied_head(self, architecture: Architecture) -> None:
        """Some tied models store the tensor twice. Where the two differ, transformers unties them."""
        if not architecture.has_tied_head or _HEAD not in self._file_of:
            return
        embedding = self._read(architecture.embedding.parts[0].tensor.safetensors)
        if not self._read(_HEAD).equal(embedding):
            raise _not_as_described(_HEAD)

    def slabs(self, weight: Weight, elements: int) -> Iterator[Tensor]:
        """The weight's rows, about `elements` numbers at a time: expert by expert, and in each part by part.

        Only a part's last slab ends mid-panel. A vector comes as it is stored, without its offset and scale.
        """
        columns = weight.columns if isinstance(weight, Matrix) else 1
        step = slab_rows(columns, elements)
        experts = [None] if weight.experts is None else range(weight.experts)
        for expert, part in product(experts, weight.parts):
            if part.tensor == NO_TENSOR:
                shape = (part.rows, columns) if isinstance(weight, Matrix) else (part.rows,)
                yield from torch.zeros(shape).split(step)
                continue
            tensor = self._tensor_of(part, expert)
            for first in range(0, part.rows, step):
                yield _rows_of(part, tensor, first, min(first + step, part.rows))

    def _tensor_of(self, part: Part, expert: int | None) -> Tensor:
        """With its rows along the first axis."""
        name = part.tensor.safetensors
        tensor = self._read(name.replace(EXPERT, str(expert)))
        if expert is not None and EXPERT not in name:
            tensor = tensor[expert]
        return tensor.T if part.transposed else tensor

    def _read(self, name: str) -> Tensor:
        return self._file_of[name].read(name)


def _rows_of(part: Part, tensor: Tensor, first: int, end: int) -> Tensor:
    """The part's rows from `first` up to `end`."""
    if part.interleaving:
        run, period = part.interleaving
        wanted = torch.arange(first, end)
        places = part.first_row + wanted // run * period + wanted % run
        span = tensor[int(places[0]) : int(places[-1]) + 1]
        rows = span[places - places[0]]
    else:
        rows = tensor[part.first_row + first : part.first_row + end]

    if part.tap:
        rows = rows[:, 0, part.tap.position]
    return rows.contiguous()


def _not_as_described(tensor: str) -> UnsupportedModelError:
    return UnsupportedModelError(f"its tensor {tensor} is not as its config describes")


class _SafetensorsFile:
    def __init__(self, opened: Any) -> None:
        self._opened = opened

    def names(self) -> list[str]:
        return list(self._opened.keys())

    def float_shape(self, name: str) -> Shape | None:
        stored = self._opened.get_slice(name)
        return tuple(stored.get_shape()) if stored.get_dtype() in _FLOAT_TYPES else None

    def read(self, name: str) -> Tensor:
        return self._opened.get_tensor(name)  # type: ignore[no-any-return]


@contextmanager
def open_safetensors(paths: list[Path]) -> Iterator[Checkpoint]:
    if any(path.suffix != ".safetensors" for path in paths):
        raise UnsupportedModelError("its weights are not in safetensors files")
    with ExitStack() as stack:
        # Read, not mapped: mapped pages would count as our memory until the whole file is closed.
        opened = [stack.enter_context(safe_open(path, "pt", backend="pread")) for path in paths]
        yield Checkpoint([_SafetensorsFile(file) for file in opened])
