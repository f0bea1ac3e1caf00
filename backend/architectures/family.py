"""What a family's file provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from backend.architectures.architecture import Architecture
from backend.architectures.gguf_metadata import Metadata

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


def _no_more_fields(metadata: Metadata, config: Config) -> Config:
    return {}


def _no_more_keys(metadata: Metadata) -> Mapping[str, Any]:
    return {}


@dataclass(frozen=True, kw_only=True)
class GgufConvention:
    """How the converters of llama.cpp and Ollama write a family."""

    names: tuple[str, ...]  # what its files give as `general.architecture`
    # Set if another family has the same name. That one gets the files for which this is false.
    applies: Callable[[Metadata], bool] | None = None
    # Values for keys that a file may leave out or spell otherwise. A value of None is ignored.
    missing_keys: Callable[[Metadata], Mapping[str, Any]] = _no_more_keys
    # Given the config that every family's metadata yields, the fields that this family adds or changes.
    config_fields: Callable[[Metadata, Config], Config] = _no_more_fields
    # For the name of a module or a tensor, without its layer, the name that some files have in its place.
    other_names: Mapping[str, str] = field(default_factory=dict)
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
