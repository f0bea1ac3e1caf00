"""What every weight format provides."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

from backend.architectures.tensors import Matrix
from backend.weights.panels import LANES

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from backend.architectures.architecture import Architecture


@dataclass(frozen=True)
class EncodedRows:
    """Rows of a matrix in some format, one row of `values` and one of `scales` for each."""

    values: Tensor
    scales: Tensor | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Tensor) -> EncodedRows:
        return self._map(lambda tensor: tensor[rows])

    def __setitem__(self, rows: slice, source: EncodedRows) -> None:
        self.values[rows] = source.values
        if self.scales is not None:
            assert source.scales is not None
            self.scales[rows] = source.scales

    def to(self, device: torch.device) -> EncodedRows:
        return self._map(lambda tensor: tensor.to(device))

    def in_whole_panels(self) -> EncodedRows:
        """Padded with rows of zeros."""
        import torch

        missing = -len(self) % LANES
        if not missing:
            return self
        return self._map(lambda tensor: torch.cat([tensor, tensor.new_zeros(missing, *tensor.shape[1:])]))

    def _map(self, change: Callable[[Tensor], Tensor]) -> EncodedRows:
        return EncodedRows(change(self.values), None if self.scales is None else change(self.scales))


class Format(Protocol):
    """Its methods are plain torch and run on any device. They are the truth for an engine's kernels."""

    @property
    def name(self) -> str: ...

    @property
    def unquantised(self) -> Format:
        """The format of the matrices that stay floats, in a model whose others are in this one."""

    def stored_columns(self, columns: int) -> int:
        """The length of a row with its padding."""

    def row_bytes(self, columns: int) -> int:
        """The size of a row with its padding and its scales."""

    def panel_row_bytes(self, columns: int) -> int:
        """A row's share of what `pack_panels` gives."""

    def empty(self, rows: int, columns: int, device: torch.device) -> EncodedRows:
        """Room for a matrix, to be filled with what `encode` gives."""

    def encode(self, rows: Tensor) -> EncodedRows:
        """Converts floats [rows, columns]."""

    def decode(self, rows: EncodedRows, columns: int) -> Tensor:
        """Gives float32 [rows, columns], as close to the original as the format keeps it."""

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        """Turns activations [tokens, columns] into what `multiply` takes."""

    def multiply(self, prepared: Tensor, rows: EncodedRows) -> Tensor:
        """Gives [tokens, rows], in the float format of `prepared`."""

    def pack_panels(self, rows: EncodedRows) -> Tensor:
        """Puts rows into the order in which CPU kernels read them (see `panels`)."""


@dataclass(frozen=True)
class Section:
    matrix: Matrix  # of these parts alone, with all experts
    format: Format
    parts: range  # their places in the whole matrix


@dataclass(frozen=True)
class MixedFormat:
    """Of a matrix whose parts differ in format. A GGUF file often gives the values more bits than the keys.

    Such a matrix is cut into *sections*, each an ordinary matrix in one format, and its product is theirs
    side by side. So this has only the side of a `Format` that faces the inputs.
    """

    sections: tuple[Section, ...]

    @property
    def name(self) -> str:
        """The format of each part, such as "Q4_K+Q4_K+Q6_K"."""
        return "+".join(section.format.name for section in self.sections for _ in section.parts)

    def stored_columns(self, columns: int) -> int:
        return columns

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        """Each section prepares them for itself."""
        return inputs


MatrixFormat: TypeAlias = Format | MixedFormat
Formats = Mapping[Matrix, MatrixFormat]


def same_format(architecture: Architecture, format: Format) -> Formats:
    return {
        matrix: format.unquantised if matrix.stays_float else format for matrix in architecture.matrices()
    }
