"""Which format each matrix of a model runs in."""

from collections.abc import Mapping
from types import MappingProxyType

from backend.architectures.architecture import Architecture
from backend.architectures.tensors import EXPERT, Matrix, Part
from backend.weights.formats.block_int8 import BLOCK_INT8
from backend.weights.formats.blocks import BLOCK_FORMATS
from backend.weights.formats.format import Format, Formats, MatrixFormat
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mixed import format_of_parts
from backend.weights.formats.mxfp4 import MXFP4
from backend.weights.spelling import Shapes, as_stored

# For each part of a matrix, GGUF's name for the type in which the file holds it, or None for floats.
# A matrix that is all floats is left out.
StoredTypes = Mapping[Matrix, tuple[str | None, ...]]
ALL_FLOATS: StoredTypes = MappingProxyType({})

# The types that run as they are, by GGUF's names.
NATIVE_FORMATS: Mapping[str, Format] = {**BLOCK_FORMATS, "MXFP4": MXFP4}
# By `Matrix.stored_format`.
_STORED_FORMATS = {MXFP4.name: MXFP4}
# Stands for any quantised type whose blocks cannot be kept. Not being among the native ones, it becomes int8.
_BLOCKS_NOT_KEPT = "blocks not kept"


def formats_for(
    architecture: Architecture, wanted: Format, stored_types: StoredTypes = ALL_FLOATS
) -> Formats:
    """`wanted` is for floats. What is published quantised keeps its format, as any other is larger."""
    return {matrix: _format_for(matrix, wanted, stored_types) for matrix in architecture.matrices()}


def formats_on_cpu(
    architecture: Architecture, wanted: Format, stored_types: StoredTypes = ALL_FLOATS
) -> Formats:
    """`formats_for` the CPU engine, whose int8 has a scale for each block."""
    own = BLOCK_INT8 if wanted == INT8 else wanted
    return {matrix: _format_for(matrix, own, stored_types, BLOCK_INT8) for matrix in architecture.matrices()}


def _format_for(
    matrix: Matrix, wanted: Format, stored_types: StoredTypes, int8: Format = INT8
) -> MatrixFormat:
    if matrix.stays_float:
        return wanted.unquantised
    if matrix in stored_types:
        part_formats = [NATIVE_FORMATS.get(kind, int8) if kind else wanted for kind in stored_types[matrix]]
        return format_of_parts(matrix, part_formats)
    return _STORED_FORMATS[matrix.stored_format] if matrix.stored_format else wanted


def stored_types_of(
    architecture: Architecture, shapes: Shapes, quantised_types: Mapping[str, str]
) -> StoredTypes:
    """`shapes` has all of a file's tensors and `quantised_types` some of them, under transformers' names."""
    if not quantised_types:
        return ALL_FLOATS
    found = {}
    for matrix in architecture.matrices():
        types = tuple(_type_of(part, matrix, quantised_types) for part in as_stored(matrix, shapes).parts)
        if any(types) and not matrix.stays_float:
            found[matrix] = types
    return found


def _type_of(part: Part, matrix: Matrix, quantised_types: Mapping[str, str]) -> str | None:
    """Blocks cannot be kept if they run down the columns, or if the experts do not share one type."""
    name = part.tensor.safetensors
    experts = range(matrix.experts or 1) if EXPERT in name else range(1)
    types = {quantised_types.get(name.replace(EXPERT, str(expert))) for expert in experts}
    if len(types) > 1:
        return _BLOCKS_NOT_KEPT
    kind = types.pop()
    return _BLOCKS_NOT_KEPT if kind and part.transposed else kind
