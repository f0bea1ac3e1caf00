"""Reads the calls at the end of a reply, which the constraint has held to their format."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from backend.generation.calls.call_format import PYTHON_WORDS, CallFormat, Pairs, as_json
from backend.generation.calls.schemas import Schema, is_meant_as_json, part_of, properties_of

_JSON = json.JSONDecoder()


class WrittenCall(NamedTuple):
    name: str
    arguments: str  # JSON; if they were cut short, the text that the model had written for them


class _CutShortError(Exception):
    pass


class CallReader:
    """It is used once. `text` is what follows the opening."""

    def __init__(
        self, text: str, call_format: CallFormat, names: Collection[str], schema_of: Callable[[str], Schema]
    ) -> None:
        self._text = text
        self._format = call_format
        self._names = names
        self._schema_of = schema_of
        self._position = 0
        self._calls = [WrittenCall("", "")]

    def read(self) -> list[WrittenCall]:
        """At least one, though that may have got no further than the opening."""
        between = self._format.between
        with suppress(_CutShortError, RecursionError):
            self._expect(self._format.before_calls.lstrip() + self._format.before_name)
            self._read_call()
            while between is not None and self._skip(between + self._format.before_name):
                self._calls.append(WrittenCall("", ""))
                self._read_call()
        return self._calls

    def _read_call(self) -> None:
        """The last of `_calls` is kept up to date, as the text can end anywhere."""
        call_format = self._format
        rest = self._text[self._position :]
        if any(name.startswith(rest) for name in self._names):
            self._calls[-1] = WrittenCall(rest, "")
            raise _CutShortError

        name = max((name for name in self._names if rest.startswith(name)), key=len, default="")
        self._position += len(name)
        self._calls[-1] = WrittenCall(name, "")
        if not name or not any(map(self._skip, call_format.after_names)):
            raise _CutShortError

        self._calls[-1] = WrittenCall(name, self._text[self._position :])
        if call_format.pairs:
            arguments = self._pairs(call_format.pairs, call_format.after_arguments, self._schema_of(name))
            self._calls[-1] = WrittenCall(name, arguments)
        else:
            self._calls[-1] = WrittenCall(name, self._json())
            self._expect(call_format.after_arguments)

    # Each of these gives JSON text. Numbers stay as they were written.

    def _pairs(self, pairs: Pairs, end: str, schema: Schema) -> str:
        properties = properties_of(schema)
        others = part_of(schema, schema.get("additionalProperties"))
        members: dict[str, str] = {}
        while not self._skip(end):
            self._expect((pairs.between if members else "") + pairs.before_key)
            key = self._key(pairs, properties)
            members[key] = self._value(pairs, properties.get(key, others))
        return "{" + ", ".join(f"{as_json(key)}: {value}" for key, value in members.items()) + "}"

    def _key(self, pairs: Pairs, known: Collection[str]) -> str:
        """A known key may have the text in it that ends a key."""
        for key in sorted(known, key=len, reverse=True):
            if self._text.startswith(key + pairs.after_key, self._position):
                self._position += len(key + pairs.after_key)
                return key
        return self._up_to(pairs.after_key)

    def _value(self, pairs: Pairs, schema: Schema) -> str:
        if pairs.values == "bare":
            text = self._up_to(pairs.after_value)
            as_other_value = PYTHON_WORDS.get(text, text)
            return as_other_value if is_meant_as_json(as_other_value, schema) else as_json(text)
        if pairs.values == "quoted":
            if self._skip(pairs.quote):
                return as_json(self._up_to(pairs.quote))
            if self._skip("{"):
                return self._pairs(pairs, "}", schema)
            if self._skip("["):
                return self._items(pairs)
        for word, in_json in PYTHON_WORDS.items():
            if self._skip(word):
                return in_json
        return self._json()

    def _items(self, pairs: Pairs) -> str:
        items: list[str] = []
        while not self._skip("]"):
            self._expect(pairs.between if items else "")
            items.append(self._value(pairs, {}))
        return "[" + ", ".join(items) + "]"

    def _json(self) -> str:
        start = self._position
        try:
            _, self._position = _JSON.raw_decode(self._text, start)
        except ValueError:
            raise _CutShortError from None
        return self._text[start : self._position]

    def _up_to(self, end: str) -> str:
        start = self._position
        found = self._text.find(end, start)
        if found < 0:
            raise _CutShortError
        self._position = found + len(end)
        return self._text[start:found]

    def _expect(self, literal: str) -> None:
        if not self._skip(literal):
            raise _CutShortError

    def _skip(self, literal: str) -> bool:
        with_spaces_optional = " ?".join(map(re.escape, literal.split(" ")))
        found = re.compile(with_spaces_optional).match(self._text, self._position)
        if found:
            self._position = found.end()
        return found is not None
