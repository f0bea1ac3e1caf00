"""Reads a request's JSON a field at a time, so that an error can name the field."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from backend.api.errors import ApiError, quoted
from backend.errors import CaesuraError, brief
from backend.files import well_formed

_LONGEST_NAME = 100  # characters
# Other servers' fields that ask for nothing at these values, and for something at any other.
_NEUTRAL = {
    **dict.fromkeys(("add_generation_prompt", "do_sample"), True),
    **dict.fromkeys(("typical_p", "typical", "tfs", "tfs_z", "length_penalty", "num_beams"), 1),
}


class Fields:
    """A JSON object. To it, a field that is null is absent."""

    def __init__(self, values: dict[str, Any], path: str = "") -> None:
        self.values = values
        self._path = path
        self._read: set[str] = set()

    def get(self, name: str, kind: Any, default: Any = None) -> Any:
        """`kind` is a type as msgspec takes it."""
        self._read.add(name)
        value = self.values.get(name)
        if value is None:
            return default
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            if isinstance(error.__cause__, CaesuraError):
                raise self.invalid(name, str(error.__cause__)) from None
            raise self.invalid(name, f"{brief(error)}; correct it.") from None

    def need(self, name: str, kind: Any) -> Any:
        value = self.get(name, kind)
        if value is None:
            raise self._refusal(name, "is missing; add it.", "missing_required_parameter")
        return value

    def text(self, name: str) -> str:
        return str(self.get(name, str, ""))

    def has(self, name: str, kind: type) -> bool:
        return isinstance(self.values.get(name), kind)

    def inner(self, name: str) -> "Fields":
        """An object within this one, which is empty if it is absent."""
        return Fields(self.get(name, dict, {}), f"{self._path}{name}.")

    def each(self, name: str) -> Iterator["Fields"]:
        """A list of objects."""
        listed = self.get(name, list[dict[str, Any]], [])
        return (Fields(values, f"{self._path}{name}[{index}].") for index, values in enumerate(listed))

    def invalid(self, name: str, sentence: str) -> ApiError:
        return self._refusal(name, f"is not valid: {sentence}", "invalid_value")

    def unsupported(self, name: str, way_out: str = "leave it out") -> ApiError:
        return self._refusal(name, f"is not supported; {way_out}.", "unsupported_parameter")

    def unsupported_value(self, name: str, way_out: str) -> ApiError:
        value = quoted(self.text(name))
        return self._refusal(name, f"is {value}, which is not supported; {way_out}.", "unsupported_value")

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        """For the checks that Caesura's own types make as they are built."""
        try:
            yield
        except CaesuraError as error:
            raise self.invalid(name, str(error)) from None

    def refuse(self, ways_out: Mapping[str, str]) -> None:
        """Refuses any of these fields that asks for something."""
        for name, way_out in ways_out.items():
            if self.values.get(name):
                raise self.unsupported(name, way_out)

    def refuse_unread(self, harmless: Collection[str]) -> None:
        """Most fields ask for nothing while they are false, zero or empty."""
        for name, value in self.values.items():
            asks_for_something = value not in (None, _NEUTRAL[name]) if name in _NEUTRAL else bool(value)
            if asks_for_something and name not in self._read and name not in harmless:
                raise self.unsupported(name[:_LONGEST_NAME], "check its spelling, or leave it out")

    def _refusal(self, name: str, rest: str, code: str) -> ApiError:
        param = self._path + name
        return ApiError(400, f"The field “{param}” {rest}", param=param, code=code)


def parse_body(body: bytes) -> Fields:
    try:
        values = _decoded(body)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ApiError(
            400, f"The body is not JSON ({brief(error)}); correct it.", code="invalid_json"
        ) from None
    if not isinstance(values, dict):
        raise ApiError(400, "The body is not a JSON object; send one with “model”.", code="invalid_json")
    return Fields(values)


def _decoded(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        # PowerShell writes a byte order mark or UTF-16, and JavaScript cuts emoji in half.
        mended = well_formed(json.dumps(json.loads(body), ensure_ascii=False))
        return msgspec.json.decode(mended)
