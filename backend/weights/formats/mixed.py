"""Cuts a matrix into the sections of a `MixedFormat`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from backend.architectures.tensors import Matrix
from backend.weights.formats.format import Format, MatrixFormat, MixedFormat, Section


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
