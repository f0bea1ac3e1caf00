"""Which format each matrix of a model runs in."""

from backend.architectures.architecture import Architecture
from backend.weights.formats.format import Format, Formats, same_format
from backend.weights.formats.mxfp4 import MXFP4

# By `Matrix.stored_format`.
_STORED_FORMATS = {MXFP4.name: MXFP4}


def formats_for(architecture: Architecture, wanted: Format) -> Formats:
    """A matrix that is published in a quantised format keeps it, as any other would only be larger."""
    return {
        matrix: _STORED_FORMATS[matrix.stored_format] if matrix.stored_format else format
        for matrix, format in same_format(architecture, wanted).items()
    }
