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

from backend.refusal import CannotRunError, impossible_value

_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING = 8
_ARRAY = 9
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
# Each is several times the most in any real file. A header is read whole, so they bound its cost.
_MOST_TENSORS = 65_536
_MOST_FIELDS = 4096
_MOST_DIMENSIONS = 8
_MOST_ARRAY_ITEMS = 5_000_000  # in all arrays together
_LONGEST_HEADER = 100_000_000  # bytes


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
            _read_into(header, part, part.name)
        except (OSError, EOFError) as error:
            raise _not_whole(part.name) from error
    return header


def header_so_far(path: Path, name: str) -> Header | None:
    """Of one file that is still being downloaded. None until all of its header has come."""
    header = Header()
    try:
        _read_into(header, path, name)
    except EOFError:
        return None
    return header


def _read_into(header: Header, path: Path, name: str) -> None:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            _Reader(data, name).fill(header, path)
    except (ValueError, KeyError, ArithmeticError, TypeError, RecursionError) as error:
        raise _not_whole(name) from error


def _not_whole(name: str) -> CannotRunError:
    return CannotRunError("Damaged", f"{name} is missing or is not a whole GGUF file; download it again.")


class _Reader:
    """Raises `EOFError` where the data ends before the header does."""

    def __init__(self, data: mmap.mmap, name: str) -> None:
        self._data = data
        self._name = name
        self._at = 0
        self._end = min(len(data), _LONGEST_HEADER)
        self._array_items = 0

    def fill(self, header: Header, path: Path) -> None:
        magic, version = self._numbers("4sI")
        if magic != b"GGUF":
            raise ValueError("not a GGUF file")
        if version not in (2, 3):
            raise CannotRunError(
                "Unsupported GGUF version",
                f"{self._name} is in a version of GGUF that Caesura does not read ({version}); "
                "choose another conversion of the model.",
            )
        tensor_count, field_count = self._numbers("QQ")
        self._check("its number of tensors", len(header.tensors) + tensor_count, _MOST_TENSORS)
        self._check("its number of fields", field_count, _MOST_FIELDS)
        metadata = {self._string(): self._value(*self._numbers("I")) for _ in range(field_count)}
        listed = [self._tensor() for _ in range(tensor_count)]
        first = self._at + -self._at % metadata.get("general.alignment", 32)
        header.metadata = metadata | header.metadata
        for name, shape, kind, offset in listed:
            if not name.startswith(("v.", "mm.")):  # the part that sees images
                header.tensors[name] = TensorPlace(path, shape, kind, first + offset)

    def _tensor(self) -> tuple[str, tuple[int, ...], int, int]:
        name = self._string()
        (dimensions,) = self._numbers("I")
        self._check(f"the dimensions of {name}", dimensions, _MOST_DIMENSIONS)
        shape = self._numbers(f"{dimensions}Q")[::-1] or (1,)
        kind, offset = self._numbers("IQ")
        return name, shape, kind, offset

    def _check(self, what: str, count: int, most: int) -> None:
        if count > most:
            raise impossible_value(self._name, what, count)

    def _advance(self, length: int) -> int:
        """Gives where the next `length` bytes start."""
        start = self._at
        self._at += length
        if self._at > self._end:
            self._check("the length of its header", self._at, _LONGEST_HEADER)
            raise EOFError
        return start

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(f"<{layout}", self._data, self._advance(struct.calcsize(f"<{layout}")))

    def _string(self) -> str:
        (length,) = struct.unpack_from("<Q", self._data, self._advance(8))
        start = self._advance(length)
        return self._data[start : start + length].decode(errors="replace")

    def _value(self, kind: int) -> Any:
        if kind != _ARRAY:
            return self._string() if kind == _STRING else self._numbers(_NUMBERS[kind])[0]
        kind, count = self._numbers("IQ")
        self._array_items += count
        self._check("the length of its lists", self._array_items, _MOST_ARRAY_ITEMS)
        if kind == _STRING:
            return [self._string() for _ in range(count)]
        if kind == _ARRAY:
            return [self._value(kind) for _ in range(count)]
        return self._numbers(f"{count}{_NUMBERS[kind]}")
