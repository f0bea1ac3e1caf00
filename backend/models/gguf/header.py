"""Reads a GGUF file's metadata and its list of tensors.

The gguf package's reader takes seconds for a large vocabulary, which is too slow for a list of models.
"""

import math
import mmap
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from backend.errors import CaesuraError

ARCHITECTURES = {
    **{name: name for name in ("llama", "qwen2", "qwen3", "phi3", "granite", "smollm3", "gemma", "gemma2")},
    "gemma3": "gemma3_text",
}
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


class TensorPlace(NamedTuple):
    path: Path
    shape: tuple[int, ...]  # rows first
    kind: int
    start: int


@dataclass
class Header:
    metadata: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, TensorPlace] = field(default_factory=dict)

    @property
    def architecture(self) -> str:
        return str(self.metadata.get("general.architecture"))

    @property
    def parameters(self) -> int:
        return sum(math.prod(tensor.shape) for tensor in self.tensors.values())

    @property
    def unsupported_kind(self) -> str:
        if self.own("expert_count"):
            return "mixture-of-experts"
        return "" if self.architecture in ARCHITECTURES else self.architecture

    def own(self, key: str, default: Any = None) -> Any:
        return self.metadata.get(f"{self.architecture}.{key}", default)


def is_gguf(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"GGUF"
    except OSError:
        return False


def part_names(name: str) -> list[str]:
    """Of all the files of a model that is split, given any one."""
    if not (found := _PART.search(name)):
        return [name]
    return [f"{name[: found.start()]}-{n:05}-of-{found[1]}.gguf" for n in range(1, int(found[1]) + 1)]


def parts_of(path: Path) -> list[Path]:
    return [path.with_name(name) for name in part_names(path.name)]


def read_header(path: Path) -> Header:
    header = Header()
    for part in parts_of(path):
        try:
            with part.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                _Reader(data).fill(header, part)
        except (
            OSError,
            ValueError,
            KeyError,
            ArithmeticError,
            TypeError,
            struct.error,
            RecursionError,
        ) as error:
            raise CaesuraError(
                f"{part.name} is missing or is not a whole GGUF file; download it again."
            ) from error
    return header


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data, self._at = data, 4

    def fill(self, header: Header, path: Path) -> None:
        version, tensor_count, field_count = self._numbers("IQQ")
        if version not in (2, 3):
            raise ValueError(version)
        metadata = {self._string(): self._value(*self._numbers("I")) for _ in range(field_count)}
        listed: list[tuple[Any, ...]] = [
            (self._string(), self._numbers(f"{self._numbers('I')[0]}Q")[::-1], *self._numbers("IQ"))
            for _ in range(tensor_count)
        ]
        first = self._at + -self._at % metadata.get("general.alignment", 32)
        header.metadata = metadata | header.metadata
        for name, shape, kind, offset in listed:
            if not name.startswith(("v.", "mm.")):  # the part that sees images
                header.tensors[name] = TensorPlace(path, shape, kind, first + offset)

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def _string(self) -> str:
        start = self._at + 8
        self._at = start + struct.unpack_from("<Q", self._data, self._at)[0]
        if self._at > len(self._data):
            raise ValueError("a string runs past the end")
        return self._data[start : self._at].decode(errors="replace")

    def _value(self, kind: int) -> Any:
        if kind != _ARRAY:
            return self._string() if kind == _STRING else self._numbers(_NUMBERS[kind])[0]
        kind, count = self._numbers("IQ")
        if kind in _NUMBERS:
            return self._numbers(f"{count}{_NUMBERS[kind]}")
        return [self._value(kind) for _ in range(count)]
