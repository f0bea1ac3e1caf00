"""What is known about a loaded model."""

from dataclasses import dataclass

from backend.chat.settings import Settings
from backend.engines.protocol import Engine
from backend.generation.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    name: str
    device: str
    int8: bool
    float_format: str
    engine: str
    weight_bytes: int
    context_length: int  # the default, which fits the memory that was free after loading
    max_context_length: int
    defaults: Settings
    notes: tuple[str, ...] = ()  # why it is slower than it could be, for the model's details
    notice: str = ""  # what the user should be told without asking


@dataclass(frozen=True)
class LoadedParts:
    info: ModelInfo
    engine: Engine
    vocabulary: Vocabulary
    end_tokens: frozenset[int]
