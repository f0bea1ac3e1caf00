"""How much memory a GGUF model will take, told before all of it has been downloaded."""

import math
from dataclasses import replace

from backend.catalog.gguf_names import Quantisation
from backend.weights.footprint import Footprint, from_parameters
from backend.weights.formats.choice import NATIVE_FORMATS
from backend.weights.formats.floats import BFLOAT16
from backend.weights.gguf.header import Header
from backend.weights.gguf.types import GGML_TYPES, quantised_type

_BITS_IN_A_BYTE = 8
# A small model's file can be twice what its name suggests, since its large embedding is kept finer.
_LIKELY_SHARES = (0.4, 1.3)  # of the parameters that a file's size and name suggest


def parameters_in_file(quantisation: Quantisation, size: int, stated: int) -> int:
    """`stated` is the hub's count for the repository, which may be of another file. 0 stands for unknown."""
    if not size:
        return stated
    suggested = round(size * _BITS_IN_A_BYTE / quantisation.bits)
    least, most = _LIKELY_SHARES
    return stated if least * suggested <= stated <= most * suggested else suggested


def footprint_by_name(quantisation: Quantisation, size: int, parameters: int) -> Footprint:
    """`size` is that of its files, or 0 if that is not known."""
    rough = from_parameters(parameters)
    if quantisation.is_float:
        return rough
    if quantisation.becomes_int8:
        return replace(rough, floats=rough.int8)
    size = size or round(parameters * quantisation.bits / _BITS_IN_A_BYTE)
    return replace(rough, floats=size, int8=size)


def footprint_by_header(header: Header, share: float) -> Footprint:
    """The header's file is that `share` of a model whose other parts are much like it."""
    with_floats = 0
    with_int8 = 0
    for place in header.tensors.values():
        weights = math.prod(place.shape)
        stored_type = quantised_type(place.kind)
        size = GGML_TYPES[place.kind].stored_bytes(place.shape) if stored_type in NATIVE_FORMATS else weights
        with_floats += size if stored_type else weights * BFLOAT16.number_bytes
        with_int8 += size
    rough = from_parameters(round(header.parameters / share))
    return replace(rough, floats=round(with_floats / share), int8=round(with_int8 / share))
