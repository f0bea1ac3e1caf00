"""All the memory that a process takes to chat with a model, told before it is loaded and without torch.

Every weight counts, although a token reads only a few experts and one row of a per-layer table. Their file is
mapped, so the system could drop the rest, but a prompt soon needs nearly all experts, and a model that has to
wait for the disk is too slow to use. `python -m benchmarks.fit` measures the constants and the sums.
"""

from dataclasses import dataclass

from backend.architectures.architecture import Architecture
from backend.architectures.family import Config
from backend.weights import memory
from backend.weights.formats.choice import ALL_FLOATS, StoredTypes, formats_on_cpu
from backend.weights.formats.floats import BFLOAT16, FLOAT32
from backend.weights.formats.format import Format
from backend.weights.formats.int8 import INT8
from backend.weights.network_memory import estimated_cache_bytes_per_token

USUAL_CHAT = 2048  # tokens
_CACHE_NUMBER_BYTES = 2
_USUAL_STEP = 256  # tokens
_USUAL_COLUMNS = 4096

_RUNTIME_BYTES = 450_000_000  # torch, transformers, Numba, and the work of a step
_REFERENCE_RUNTIME_BYTES = 560_000_000  # with transformers' modelling code
_TOKENIZER_BYTES_PER_TOKEN = 1000
# For a model of which only the number of parameters is known.
_USUAL_VOCABULARY = 128_000
_CACHE_BYTES_PER_PARAMETER = 0.1


@dataclass(frozen=True)
class Footprint:
    """In bytes."""

    floats: int  # its weights with int8 off
    int8: int
    working: int  # all the rest: the program, the tokenizer and a chat's cache

    def total(self, int8: bool) -> int:
        return (self.int8 if int8 else self.floats) + self.working

    @property
    def shrinks_in_int8(self) -> bool:
        return self.int8 != self.floats


def on_fast_engine(
    architecture: Architecture, length: int = USUAL_CHAT, stored_types: StoredTypes = ALL_FLOATS
) -> Footprint:
    """With a chat of `length` tokens."""
    cache = memory.cache_bytes(architecture, length, _CACHE_NUMBER_BYTES, _USUAL_STEP)
    marks = memory.marks_bytes(architecture, length, _CACHE_NUMBER_BYTES, _USUAL_STEP)
    tokenizer = _TOKENIZER_BYTES_PER_TOKEN * architecture.vocabulary_size

    def weights_with(wanted: Format) -> int:
        return memory.weight_bytes(
            architecture, formats_on_cpu(architecture, wanted, stored_types), in_panels=True
        )

    working = _RUNTIME_BYTES + tokenizer + cache + marks
    return Footprint(floats=weights_with(BFLOAT16), int8=weights_with(INT8), working=working)


def on_reference_engine(
    parameters: int, text_config: Config, shrinks_in_int8: bool, length: int = USUAL_CHAT
) -> Footprint:
    """Beside int8 weights on a CPU, that engine keeps its cache in float32."""
    rough = from_parameters(parameters, int8_format=INT8 if shrinks_in_int8 else BFLOAT16)
    cache = length * estimated_cache_bytes_per_token(text_config, FLOAT32.number_bytes)
    if not cache:  # the config does not state its sizes under the usual names
        return rough
    tokenizer = _TOKENIZER_BYTES_PER_TOKEN * (text_config.get("vocab_size") or _USUAL_VOCABULARY)
    return Footprint(rough.floats, rough.int8, working=_REFERENCE_RUNTIME_BYTES + tokenizer + cache)


def from_parameters(
    parameters: int, float_format: Format = BFLOAT16, int8_format: Format = INT8
) -> Footprint:
    """The formats are those of most of its weights, with int8 off and on."""
    cache = round(_CACHE_BYTES_PER_PARAMETER * parameters)
    return Footprint(
        floats=_weight_bytes(parameters, float_format),
        int8=_weight_bytes(parameters, int8_format),
        working=_RUNTIME_BYTES + _TOKENIZER_BYTES_PER_TOKEN * _USUAL_VOCABULARY + cache,
    )


def _weight_bytes(parameters: int, format: Format) -> int:
    # Rounded, so that a single scale for a whole row does not count.
    bytes_per_parameter = round(format.row_bytes(_USUAL_COLUMNS) / _USUAL_COLUMNS, 2)
    return round(parameters * bytes_per_parameter)
