"""A matrix whose parts are in different formats. A GGUF file often gives the values more bits than the keys.

Such a matrix is cut into *sections*, each an ordinary matrix in one format. Its product is theirs, side by
side.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

from backend.architectures.tensors import Matrix
from backend.weights.formats.format import Format, MatrixFormat

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Section:
    matrix: Matrix  # of these parts alone, with all experts
    format: Format
    parts: range  # their places in the whole matrix


@dataclass(frozen=True)
class MixedFormat:
    """It holds no numbers itself, so it has only the side of a `Format` that faces the inputs."""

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


def format_of_parts(matrix: Matrix, part_formats: Sequence[Format]) -> MatrixFormat:
    """It is mixed only if they differ."""
    sections = []
    first = 0
    for format, run in groupby(part_formats):
        end = first + len(list(run))
        sections.append(Section(replace(matrix, parts=matrix.parts[first:end]), format, range(first, end)))
        first = end
    return MixedFormat(tuple(sections)) if len(sections) > 1 else sections[0].format


def sections_of(matrix: Matrix, format: MatrixFormat) -> tuple[Section, ...]:
    """A matrix in one format is its own only section."""
    if isinstance(format, MixedFormat):
        return format.sections
    return (Section(matrix, format, range(len(matrix.parts))),)


def only_format(format: MatrixFormat) -> Format:
    """Of a matrix that has a single part, such as an embedding or a router."""
    assert not isinstance(format, MixedFormat)
    return format
