"""The weights of a model, described by where a checkpoint keeps them. They hold no numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Shape = tuple[int, ...]


class TensorName(NamedTuple):
    """What a tensor, or the module that holds it, is called in each kind of file."""

    safetensors: str
    gguf: str

    def child(self, safetensors: str, gguf: str) -> "TensorName":
        return TensorName(f"{self.safetensors}.{safetensors}", f"{self.gguf}.{gguf}")

    @property
    def weight(self) -> "TensorName":
        return self.child("weight", "weight")

    @property
    def bias(self) -> "TensorName":
        return self.child("bias", "bias")


# Stands in a tensor's name for the number of an expert, where each expert has tensors of its own.
EXPERT = "{expert}"
# For a part that no checkpoint holds. It is all zeros.
NO_TENSOR = TensorName("", "")


class Interleaving(NamedTuple):
    """A part's rows come in runs, with other parts' rows in between."""

    run: int  # rows of the part that stand together
    period: int  # rows of the tensor from the start of one run to that of the next
    order: tuple[int, ...] | None = None  # where each row of a run stands in it, if not one after another


class Tap(NamedTuple):
    """One position of a convolution's kernel. Its tensor is [channels, 1, `kernel_size`]."""

    position: int
    kernel_size: int


@dataclass(frozen=True)
class Part:
    """Rows from one tensor of the checkpoint. Most parts are a whole tensor."""

    tensor: TensorName
    rows: int
    first_row: int = 0
    interleaving: Interleaving | None = None
    transposed: bool = False  # the tensor holds a matrix as [columns, rows], or a vector as [1, rows]
    tap: Tap | None = None

    def stored_rows(self) -> Sequence[int]:
        """Which rows of the tensor its own are."""
        if self.interleaving is None:
            return range(self.first_row, self.first_row + self.rows)
        run, period, order = self.interleaving
        starts = range(self.first_row, self.first_row + self.rows // run * period, period)
        return [start + place for start in starts for place in order or range(run)]


@dataclass(frozen=True)
class Matrix:
    """[rows, columns], which is [outputs, inputs].

    Projections that take the same input, such as query, key and value, are stacked as the parts of one
    matrix, so that one product serves them all.

    In a matrix of experts, `parts` describe one expert, and the experts follow one another. A part's tensor
    either has `EXPERT` in its name, or holds all experts along its first axis.
    """

    parts: tuple[Part, ...]
    columns: int
    experts: int | None = None
    stays_float: bool = False  # it is small, and its rounding would do much harm, so it is never quantised
    stored_format: str | None = None  # a quantised format that the checkpoint holds it in, and that it keeps

    @property
    def rows_per_expert(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def rows(self) -> int:
        return self.rows_per_expert * (self.experts or 1)


@dataclass(frozen=True)
class Vector:
    """A bias, or the weight of a norm. Engines keep it in float32. `experts` is as for a `Matrix`."""

    parts: tuple[Part, ...]
    offset: float = 0  # is added to every stored number, for a norm that scales by 1 + weight
    experts: int | None = None
    scale: float = 1  # multiplies every stored number, after the offset

    @property
    def rows_per_expert(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def rows(self) -> int:
        return self.rows_per_expert * (self.experts or 1)


Weight = Matrix | Vector


def ones(size: int) -> Vector:
    """The weight of a norm that has none of its own."""
    return Vector((Part(NO_TENSOR, size),), offset=1)


def stored_shapes(weights: Iterable[Weight]) -> dict[str, Shape]:
    """The tensors in which a safetensors checkpoint holds these weights."""
    shapes: dict[str, Shape] = {}
    for weight in weights:
        for part in weight.parts:
            for name, shape in _shapes_up_to(part, weight).items():
                # Where parts share a tensor, it ends where the last of them does.
                shapes[name] = max(shape, shapes.get(name, ()))
    return shapes


def _shapes_up_to(part: Part, weight: Weight) -> dict[str, Shape]:
    """The shapes of the part's tensors, if no rows came after its own."""
    if part.tensor == NO_TENSOR:
        return {}

    rows = part.first_row + part.rows
    if part.interleaving:
        rows = part.rows // part.interleaving.run * part.interleaving.period

    shape: Shape = (rows,)
    if part.tap:
        shape = (rows, 1, part.tap.kernel_size)
    elif isinstance(weight, Matrix):
        shape = (weight.columns, rows) if part.transposed else (rows, weight.columns)
    elif part.transposed:
        shape = (1, rows)

    name = part.tensor.safetensors
    if weight.experts is None:
        return {name: shape}
    if EXPERT in name:
        return {name.replace(EXPERT, str(expert)): shape for expert in range(weight.experts)}
    return {name: (weight.experts, *shape)}
