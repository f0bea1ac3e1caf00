"""The weights of a model, described by where a checkpoint keeps them. They hold no numbers."""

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


@dataclass(frozen=True)
class Part:
    """A run of rows from one tensor of the checkpoint. Most parts are a whole tensor."""

    tensor: TensorName
    rows: int
    first_row: int = 0


@dataclass(frozen=True)
class Matrix:
    """[rows, columns], which is [outputs, inputs].

    Projections that take the same input, such as query, key and value, are stacked as the parts of one
    matrix, so that one product serves them all.
    """

    parts: tuple[Part, ...]
    columns: int

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)


@dataclass(frozen=True)
class Vector:
    """A bias, or the weight of a norm. Engines keep it in float32."""

    parts: tuple[Part, ...]
    offset: float = 0  # is added to every stored number, for a norm that scales by 1 + weight

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)


Weight = Matrix | Vector
