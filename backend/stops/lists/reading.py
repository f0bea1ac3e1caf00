"""Reads a stop list, telling the format from the content."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from backend.errors import CaesuraError, InvalidSettingError
from backend.files import read_text
from backend.stops.keyword import StopKeyword, as_keywords, check_count
from backend.stops.lists import modelfile
from backend.stops.notation import from_editable, unescape

MAX_MEGABYTES = 5
LM_STUDIO_KEY = "llm.prediction.stopStrings"
_SILLYTAVERN_KEYS = ("stop_sequence", "stopping_strings", "custom_stopping_strings")
_LIST_KEYS = {
    *("stop", "stop_sequences", "stop_strings", "stopstrings", "antiprompt"),
    *_SILLYTAVERN_KEYS,
}
_SILLYTAVERN_TURN_KEYS = ("input_sequence", "output_sequence", "system_sequence")
_NOT_SETTINGS = {"messages", "tools", "functions", "response_format", "metadata"}
_OTHER_DOCUMENTS = {".md", ".yaml", ".yml", ".toml", ".ini", ".html", ".xml", ".py", ".js", ".jinja", ".log"}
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


def _lines(text: str) -> list[str]:
    """Editors leave unseen spaces at the end of a line, so one that is meant is written as ␣."""
    return [from_editable(line.rstrip(" \t")) for line in re.split(r"[\r\n]+", text) if line.strip()]


def _entries(text: str, path: Path) -> list[Any]:
    suffix = path.suffix.lower()
    try:
        document = json.loads(text, strict=False)
    except ValueError as error:
        if suffix == ".json" or re.match(
            r'\s*\[\s*(\{\s*)?"' if suffix == ".txt" else r'\s*[\[{][\s{]*"', text
        ):
            raise CaesuraError(f"{path.name} is not valid JSON ({error}); correct it.") from error
        document = _quoted_list(text)
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        return list(_find_in(document))
    if modelfile.is_one(text, path.name):
        return modelfile.read(text)
    if shown := re.findall(r'(?m)^\s*stop\s{2,}"(.*)"\s*$', text):  # as `ollama show` prints them
        return [unescape(value) for value in shown]
    return [] if suffix in _OTHER_DOCUMENTS else _lines(text)


def _quoted_list(text: str) -> list[str] | None:
    """As Python writes one, or as it is copied out of code without its brackets."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(text.strip()) if re.match(r"""\s*\[?\s*['"]""", text) else None
        if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            return list(value)
    return None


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
                yield from map(_with_speakers, _listed(value)) if key in _SILLYTAVERN_KEYS else _listed(value)
            elif key in _SILLYTAVERN_TURN_KEYS and node.get("sequences_as_stop_strings") is True:
                yield from (
                    _with_speakers(line)
                    for text in _listed(value)
                    for line in text.split("\n")
                    if line.strip()
                )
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
    return [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]


def _with_speakers(text: str) -> str:
    return re.sub(r"(?i)\{\{char\}\}", "Assistant", re.sub(r"(?i)\{\{(user|name)\}\}", "User", text))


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
