"""What a family's file provides."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from backend.architectures.architecture import Architecture

Config = Mapping[str, Any]  # the fields of a transformers config

# The sizes that every family has, and those of a family that also has a dense feed-forward of the usual kind.
DECODER_SIZES = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
SIZE_FIELDS = (*DECODER_SIZES, "intermediate_size")


class GgufHeader(Protocol):
    @property
    def tensors(self) -> Container[str]: ...

    def architecture_field(self, key: str, default: Any = None) -> Any:
        """A field of the metadata, named without the family's prefix."""


def _no_more_fields(header: GgufHeader, config: Config) -> Config:
    return {}


@dataclass(frozen=True, kw_only=True)
class GgufConvention:
    """How llama.cpp's converter writes a family."""

    name: str  # its `general.architecture`
    # Given the config that every family's header yields, the fields that this family adds or changes.
    config_fields: Callable[[GgufHeader, Config], Config] = _no_more_fields
    required_floats: tuple[str, ...] = ()  # metadata without which `config_fields` cannot work
    # llama.cpp rotates neighbouring dimensions for some families, and reorders the rows of the query and key
    # projections to match.
    interleaves_rope: bool = False


@dataclass(frozen=True, kw_only=True)
class Family:
    model_type: str  # as in config.json
    build: Callable[[Config], Architecture]
    sizes: tuple[str, ...] = SIZE_FIELDS  # those that a stored config has to state
    # The other fields that decide the tensors and the caches, with transformers' defaults.
    # `build` must manage with the sizes and these alone, so that a model can be judged without torch.
    tensor_fields: Config
    other_fields: frozenset[str] = frozenset()  # what else `build` understands
    unread_fields: frozenset[str] = frozenset()  # published configs have them, and they change no logit
    gguf: GgufConvention | None = None
    overflows_float16: bool = False  # whether its activations are known to grow too large for float16
    # What transformers demands of the family's config.
    heads_must_divide_hidden_size: bool = False  # even beside a `head_dim`
    only_rope_kinds: tuple[str, ...] | None = None
