"""How many bytes a model's weights and cache take, from its architecture and the format of each matrix.

The list of models, the loader and the placement all ask here. `network_memory` answers for a model without an
architecture, and `footprint` adds up all that a process takes.
"""

from backend.architectures.architecture import (
    Architecture,
    Attention,
    Experts,
    GatedDeltaNet,
    Mixer,
    ShortConvolution,
)
from backend.architectures.tensors import Matrix, Vector, Weight
from backend.weights.formats.floats import FLOAT32
from backend.weights.formats.format import Formats, Section
from backend.weights.formats.mixed import sections_of
from backend.weights.panels import whole_panels

# A cache that cannot be cropped keeps copies of itself to go back to. An engine keeps no more than this.
MOST_MARKS = 10
MOST_MARK_BYTES = 512 << 20
FEWEST_MARKS = 3  # are kept whatever their size, or a large model would read its whole chat on every turn


def weight_bytes(architecture: Architecture, formats: Formats, in_panels: bool) -> int:
    return sum(bytes_of(weight, formats, in_panels) for weight in architecture.weights())


def bytes_of(weight: Weight, formats: Formats, in_panels: bool) -> int:
    if isinstance(weight, Matrix):
        return sum(section_bytes(section, in_panels) for section in sections_of(weight, formats[weight]))
    return stored_rows(weight, in_panels) * FLOAT32.number_bytes


def section_bytes(section: Section, in_panels: bool) -> int:
    row_bytes = section.format.panel_row_bytes if in_panels else section.format.row_bytes
    return stored_rows(section.matrix, in_panels) * row_bytes(section.matrix.columns)


def stored_rows(weight: Weight, in_panels: bool) -> int:
    """The CPU engine pads each part of a weight to whole panels."""
    if in_panels:
        return sum(whole_panels(part.rows) for part in weight.parts) * (weight.experts or 1)
    return weight.rows


def bytes_read_per_token(architecture: Architecture, formats: Formats) -> int:
    """The weights that one token passes through. They set the speed, as all of them set the memory."""
    shares = _shares_read(architecture)
    sizes = {weight: bytes_of(weight, formats, in_panels=False) for weight in architecture.weights()}
    return round(sum(size * shares.get(weight, 1) for weight, size in sizes.items()))


def parameters_in(architecture: Architecture) -> int:
    return sum(matrix.rows * matrix.columns for matrix in architecture.matrices())


def products_per_token(architecture: Architecture) -> int:
    shares = _shares_read(architecture)
    return round(sum(each.rows * each.columns * shares.get(each, 1) for each in architecture.matrices()))


def _shares_read(architecture: Architecture) -> dict[Weight, float]:
    """For the weights that a token does not read whole. Its one row of a table is too small to count."""
    shares: dict[Weight, float] = {}
    if not architecture.has_tied_head:
        shares[architecture.embedding] = 0
    if architecture.per_layer_embeddings:
        shares[architecture.per_layer_embeddings.table] = 0
    for layer in architecture.layers:
        experts = layer.feed_forward
        if isinstance(experts, Experts):
            shares |= dict.fromkeys(experts.feed_forward.weights(), experts.per_token / experts.count)
    return shares


def cache_bytes(architecture: Architecture, length: int, number_bytes: int, step: int) -> int:
    """With `length` tokens read, at most `step` of them at a time.

    The first token of a step still sees a whole window, so a sliding layer holds a window and a step.
    """
    total = state_bytes(architecture)
    for attention in architecture.caching_layers().values():
        positions = length if attention.window is None else min(length, attention.window + step)
        total += positions * attention_cache_bytes(attention.kv_heads, attention.head_size, number_bytes)
    return total


def state_bytes(architecture: Architecture) -> int:
    """Of the recurrent layers. It does not depend on the length."""
    return sum(_state_numbers(layer.mixer) for layer in architecture.layers) * FLOAT32.number_bytes


def marks_bytes(architecture: Architecture, length: int, number_bytes: int, step: int) -> int:
    """The most that marks take. Each keeps what later tokens overwrite: the states, and the windows."""
    states = state_bytes(architecture)
    windows = 0
    left_behind = 0  # marks share their windows, so together they keep no position twice
    for attention in architecture.caching_layers().values():
        if attention.window is not None:
            position_bytes = attention_cache_bytes(attention.kv_heads, attention.head_size, number_bytes)
            windows += min(length, attention.window) * position_bytes
            left_behind += max(0, length - attention.window - step) * position_bytes

    within_budget = MOST_MARK_BYTES // max(1, states + windows)
    count = max(FEWEST_MARKS, min(within_budget, MOST_MARKS))
    return count * states + min(count * windows, left_behind)


def _state_numbers(mixer: Mixer) -> int:
    match mixer:
        case Attention():
            return 0
        case ShortConvolution():
            return _history_numbers(mixer.taps)
        case GatedDeltaNet():
            return mixer.value_heads * mixer.key_size * mixer.value_size + _history_numbers(mixer.taps)


def _history_numbers(taps: tuple[Vector, ...]) -> int:
    """A convolution keeps an input for each tap but the present token's."""
    return sum(tap.rows for tap in taps[:-1])


def attention_cache_bytes(kv_heads: int, head_size: int, number_bytes: int) -> int:
    """For one token in one layer: a key and a value for each head."""
    return 2 * kv_heads * head_size * number_bytes
