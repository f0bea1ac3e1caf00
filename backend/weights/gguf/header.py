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

# GGUF's types of value. Each type of number stands with its letter in `struct`.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING = 8
_ARRAY = 9
_MAGIC = b"GGUF"
_VERSIONS = (2, 3)
_USUAL_ALIGNMENT = 32  # bytes
_VISION_PREFIXES = ("v.", "mm.")  # of the tensors of the part that sees images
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
    kind: int  # its GGML type
    start: int  # in the file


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

    def architecture_field(self, key: str, default: Any = None) -> Any:
        """A field of the metadata, named without the architecture's prefix."""
        return self.metadata.get(f"{self.architecture}.{key}", default)


def is_gguf(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def part_names(name: str) -> list[str]:
    """Of all the files of a model that is split, given any one."""
    ending = _PART.search(name)
    if ending is None:
        return [name]
    stem = name[: ending.start()]
    count = ending[1]
    return [f"{stem}-{number:05}-of-{count}.gguf" for number in range(1, int(count) + 1)]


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
        if magic != _MAGIC:
            raise ValueError("not a GGUF file")
        if version not in _VERSIONS:
            raise CannotRunError(
                "Unsupported GGUF version",
                f"{self._name} is in a version of GGUF that Caesura does not read ({version}); "
                "choose another conversion of the model.",
            )

        tensor_count, field_count = self._numbers("QQ")
        self._check("its number of tensors", len(header.tensors) + tensor_count, _MOST_TENSORS)
        self._check("its number of fields", field_count, _MOST_FIELDS)
        metadata = dict(self._field() for _ in range(field_count))
        listed = [self._tensor() for _ in range(tensor_count)]
        padding = -self._at % metadata.get("general.alignment", _USUAL_ALIGNMENT)
        data_start = self._at + padding

        header.metadata = metadata | header.metadata  # an earlier part of a split model has the last word
        for name, shape, kind, offset in listed:
            if not name.startswith(_VISION_PREFIXES):
                header.tensors[name] = TensorPlace(path, shape, kind, data_start + offset)

    def _field(self) -> tuple[str, Any]:
        key = self._string()
        (kind,) = self._numbers("I")
        return key, self._value(kind)

    def _tensor(self) -> tuple[str, tuple[int, ...], int, int]:
        name = self._string()
        (dimensions,) = self._numbers("I")
        self._check(f"the dimensions of {name}", dimensions, _MOST_DIMENSIONS)
        columns_first = self._numbers(f"{dimensions}Q")
        shape = columns_first[::-1] or (1,)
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
        little_endian = f"<{layout}"
        start = self._advance(struct.calcsize(little_endian))
        return struct.unpack_from(little_endian, self._data, start)

    def _string(self) -> str:
        (length,) = struct.unpack_from("<Q", self._data, self._advance(8))
        start = self._advance(length)
        return self._data[start : start + length].decode(errors="replace")

    def _value(self, kind: int) -> Any:
        if kind == _STRING:
            return self._string()
        if kind == _ARRAY:
            return self._array()
        return self._numbers(_NUMBERS[kind])[0]

    def _array(self) -> Any:
        """A tuple of numbers, or a list of anything else."""
        kind, count = self._numbers("IQ")
        self._array_items += count
        self._check("the length of its lists", self._array_items, _MOST_ARRAY_ITEMS)
        if kind == _STRING:
            return [self._string() for _ in range(count)]
        if kind == _ARRAY:
            return [self._array() for _ in range(count)]
        return self._numbers(f"{count}{_NUMBERS[kind]}")
