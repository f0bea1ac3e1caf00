"""What a load is given, and what it gives back. The window uses these, so they need no torch."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from backend.chat.reasoning_choices import ReasoningChoices
from backend.chat.settings import Settings

if TYPE_CHECKING:
    from backend.engines.protocol import Engine
    from backend.generation.vocabulary import Vocabulary


@dataclass(frozen=True)
class LoadOptions:
    device: str = "auto"
    int8: bool | None = None  # None leaves the choice to the plan
    allow_fast: bool = True  # tests and benchmarks turn it off to reach the reference engine
    chat_template: str = ""  # the user's, in place of the model's own


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    name: str
    device: str
    int8: bool  # the switch, which applies only to weights that are stored as floats
    float_format: str
    quantisation: str = ""  # of a GGUF file, such as "Q4_K_M"; "IQ2_XS as int8" if it had to be converted
    engine: str
    weight_bytes: int
    active_weight_bytes: int = 0  # those that one token reads, which with experts is only a part
    context_length: int  # the default, which fits the memory that was free after loading
    max_context_length: int
    defaults: Settings  # its `reasoning` is None unless the chat template has a switch for that
    reasoning: ReasoningChoices = field(default_factory=ReasoningChoices)
    uses_tools: bool = False  # its chat template knows tools; others get them in a plain format
    sees: bool = False  # it takes pictures; for a server, that it is not known to refuse them
    text_only_note: str = ""  # why a model of a kind that sees does not; it is among the `notes` too
    notes: tuple[str, ...] = ()  # why it is slower than it could be, for the model's details
    notice: str = ""  # what the user should be told without asking
    chat_template: str = ""
    server: str = ""  # the host to which text is sent, if the model runs on one
    leaves_computer: bool = False  # True if that host is another computer
    repetition_note: str = ""  # what the repetition switch does on that server
    vocabulary_size: int = 0
    end_tokens: frozenset[int] = frozenset()
    special_tokens: Mapping[int, str] = field(default_factory=dict)  # their spellings, and the end tokens'

    @property
    def weight_format(self) -> str:
        """Of most of its weights, as the user is shown it."""
        return self.quantisation or ("int8" if self.int8 else self.float_format)


class CacheIdentity(NamedTuple):
    """A cache on disk is used only by a model with the same key."""

    key: str
    weights: Path  # one of the model's files; its caches go when this does


@dataclass(frozen=True)
class LoadedParts:
    info: ModelInfo
    engine: Engine
    vocabulary: Vocabulary
    end_tokens: frozenset[int]
    release_memory: Callable[[], object] = gc.collect  # to be called once the engine is dropped
    cache_identity: CacheIdentity | None = None  # if its caches can be kept on disk
