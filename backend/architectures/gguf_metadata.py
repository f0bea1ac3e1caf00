"""What a GGUF file says about its model. Each value is checked for its type as it is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from backend.architectures.tensors import Shape

Number = TypeVar("Number", int, float)


class UnreadableKeyError(Exception):
    def __init__(self, key: str, is_missing: bool) -> None:
        super().__init__(key)
        self.key = key
        self.is_missing = is_missing


@dataclass(frozen=True)
class Metadata:
    """A number without a default is required. Ollama writes zero for none, so zero also gets the default."""

    values: Mapping[str, Any]  # by their keys, without the architecture's prefix
    shapes: Mapping[str, Shape]  # of the tensors; while a split model downloads, only of the first file's
    # The numbers in each tensor that scales RoPE. They are not read for a model that is only being judged.
    rope_tensors: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def count(self, key: str, default: int | None = None) -> int:
        value = self.values.get(key, 0)
        if type(value) is not int or value < 0:
            raise self.unreadable(key)
        return value or self._default(key, default)

    def number(self, key: str, default: float | None = None) -> float:
        value = self.values.get(key, 0)
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise self.unreadable(key)
        return float(value) or self._default(key, default)

    def flag(self, key: str, default: bool) -> bool:
        value = self.values.get(key, default)
        if not isinstance(value, bool):
            raise self.unreadable(key)
        return value

    def text(self, key: str, default: str) -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str):
            raise self.unreadable(key)
        return value

    @property
    def layer_count(self) -> int:
        """Without the layers at the end that guess further tokens, which are never run."""
        count = self.count("block_count") - self.count("nextn_predict_layers", 0)
        if count < 1:
            raise self.unreadable("nextn_predict_layers")
        return count

    def by_layer(self, key: str) -> Sequence[int] | None:
        """A count or a flag for each layer. None if the file has no list under that key."""
        values = self.values.get(key)
        if not isinstance(values, tuple):
            return None
        values = values[: self.layer_count]
        if len(values) < self.layer_count or not all(isinstance(each, int) and each >= 0 for each in values):
            raise self.unreadable(key)
        return values

    def first_count(self, key: str, default: int | None = None) -> int:
        """For a size that may be listed by layer, with a zero for each layer that has no use for it."""
        counts = self.by_layer(key)
        if counts is None:
            return self.count(key, default)
        return int(next(filter(None, counts), 0)) or self._default(key, default)

    def has_tensor(self, *names: str) -> bool:
        """Whether some layer has one of these."""
        return any(self.layers_with(name) for name in names)

    def layers_with(self, name: str) -> list[int]:
        return [index for index in range(self.layer_count) if f"blk.{index}.{name}" in self.shapes]

    def columns_of(self, name: str) -> int | None:
        """Of that tensor in the first layer that has it."""
        layers = self.layers_with(name)
        return self.shapes[f"blk.{layers[0]}.{name}"][-1] if layers else None

    def unreadable(self, key: str) -> UnreadableKeyError:
        return UnreadableKeyError(key, is_missing=key not in self.values)

    def _default(self, key: str, default: Number | None) -> Number:
        if default is None:
            raise self.unreadable(key)
        return default
