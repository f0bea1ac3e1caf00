"""Reads a stop list, telling the format from the content."""

import json
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from backend.errors import CaesuraError, InvalidSettingError
from backend.files import read_text
from backend.stops.keyword import StopKeyword, as_keywords, check_count
from backend.stops.lists import modelfile
from backend.stops.notation import from_editable

MAX_MEGABYTES = 5
LM_STUDIO_KEY = "llm.prediction.stopStrings"
_LIST_KEYS = {
    *("stop", "stop_sequences", "stop_strings", "stopstrings", "antiprompt"),
    *("stop_sequence", "stopping_strings", "custom_stopping_strings"),
}
_SILLYTAVERN_TURN_KEYS = ("input_sequence", "output_sequence", "system_sequence")
_NOT_SETTINGS = {"messages", "tools", "functions", "response_format", "metadata"}
_OPTIONS = {field.name for field in fields(StopKeyword)} - {"text"}


def read_stop_list(path: Path) -> tuple[StopKeyword, ...]:
    text = re.sub(r"\r\n?", "\n", read_text(path, MAX_MEGABYTES))
    try:
        listed = [] if "\0" in text else _entries(text, path)
        check_count(len(listed))
        keywords = as_keywords(
            dict.fromkeys(keyword_from(entry) for entry in listed if entry not in ("", None))
        )
    except InvalidSettingError as error:
        raise CaesuraError(f"In {path.name}: {error}") from error
    except RecursionError:
        keywords = ()
    if not keywords:
        raise CaesuraError(
            f"{path.name} holds no stop list; choose text with one keyword a line, a JSON array, "
            "or a preset that has stop strings."
        )
    return keywords


def keyword_lines(text: str) -> list[str]:
    """Editors leave unseen spaces at the end of a line, so one that is meant is written as ␣."""
    return [from_editable(line.rstrip(" \t")) for line in re.split(r"[\r\n]+", text) if line.strip()]


def _entries(text: str, path: Path) -> list[Any]:
    try:
        document = json.loads(text, strict=False)
    except ValueError as error:
        if path.suffix.lower() == ".json" or re.match(r'\s*(\[\s*(\{\s*)?|\{\s*)"', text):
            raise CaesuraError(f"{path.name} is not valid JSON ({error}); correct it.") from error
        document = None
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        return list(_find_in(document))
    return modelfile.read(text) if modelfile.is_one(text, path.name) else keyword_lines(text)


def _find_in(node: Any) -> Iterator[Any]:
    """Apps keep the list at different depths, and move it between releases."""
    if isinstance(node, list):
        for child in node:
            yield from _find_in(child)
    elif isinstance(node, dict):
        node = {key.strip().lower(): value for key, value in node.items()}
        if str(node.get("key")).lower() == LM_STUDIO_KEY.lower():
            yield from _listed(node.get("value"))
        for key, value in node.items():
            if key in _LIST_KEYS:
                yield from _listed(value)
            elif key in _SILLYTAVERN_TURN_KEYS and node.get("sequences_as_stop_strings") is True:
                yield from (line for text in _listed(value) for line in text.split("\n") if line.strip())
            elif key not in _NOT_SETTINGS:
                yield from _find_in(value)


def _listed(value: Any) -> list[str]:
    if isinstance(value, str) and re.fullmatch(r'\s*\[\s*(".*")?\s*\]\s*', value, re.DOTALL):
        try:
            value = json.loads(value, strict=False)  # SillyTavern keeps its array inside a string
        except ValueError as error:
            raise InvalidSettingError(
                f"The stop strings are not valid JSON ({error}); correct them."
            ) from error
    texts = [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]
    speakers = {"user": "User", "char": "Assistant", "name": "User"}
    return [
        re.sub(r"(?i)\{\{(user|char|name)\}\}", lambda macro: speakers[macro[1].lower()], t) for t in texts
    ]


def keyword_from(entry: Any) -> StopKeyword:
    if isinstance(entry, str):
        return StopKeyword(entry)
    if isinstance(entry, dict) and isinstance(entry.get("text"), str):
        options = {name: value for name, value in entry.items() if name != "text" and value is not None}
        if options.keys() <= _OPTIONS and all(value in (True, False) for value in options.values()):
            return StopKeyword(entry["text"], **options)
    shown = json.dumps(entry, ensure_ascii=False)[:60]
    raise InvalidSettingError(
        f"{shown} is not a keyword, so this holds no stop list; give strings in quotes."
    )
