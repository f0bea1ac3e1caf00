"""How much memory a model needs."""

from backend.architectures.architecture import Architecture
from backend.architectures.tensors import Matrix, Weight
from backend.weights.formats.floats import FLOAT32
from backend.weights.formats.format import Formats
from backend.weights.panels import whole_panels


def stored_rows(weight: Weight, in_panels: bool) -> int:
    """The CPU engine pads each part of a weight to whole panels."""
    if in_panels:
        return sum(whole_panels(part.rows) for part in weight.parts)
    return weight.rows


def bytes_of(weight: Weight, formats: Formats, in_panels: bool) -> int:
    if isinstance(weight, Matrix):
        return stored_rows(weight, in_panels) * formats[weight].row_bytes(weight.columns)
    return stored_rows(weight, in_panels) * FLOAT32.number_bytes


def weight_bytes(architecture: Architecture, formats: Formats, in_panels: bool) -> int:
    return sum(bytes_of(weight, formats, in_panels) for weight in architecture.weights())


def cache_bytes_per_token(architecture: Architecture, number_bytes: int) -> int:
    """A key and a value for each head of each layer."""
    mixers = (layer.mixer for layer in architecture.layers)
    return sum(2 * mixer.kv_heads * mixer.head_size * number_bytes for mixer in mixers)
