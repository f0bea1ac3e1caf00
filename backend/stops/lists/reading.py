"""Reads a stop list, telling the format from the content."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from backend.errors import CaesuraError, InvalidSettingError
from backend.files import read_decoded
from backend.stops.keyword import StopKeyword, check_count, distinct_keywords
from backend.stops.lists import modelfile, quoted
from backend.stops.notation import from_editable, unescape

MAX_MEGABYTES = 5
LM_STUDIO_KEY = "llm.prediction.stopStrings"
_LIST_KEYS = {"stop", "stop_sequences", "stop_strings", "stopstrings", "antiprompt"}
_SILLYTAVERN_KEYS = ("stop_sequence", "stopping_strings")
_SILLYTAVERN_TURN_KEYS = ("input_sequence", "output_sequence", "system_sequence")
_NOT_SETTINGS = {"messages", "tools", "functions", "response_format", "metadata"}
_OTHER_DOCUMENTS = {".md", ".yaml", ".yml", ".toml", ".ini", ".html", ".xml", ".py", ".js", ".jinja", ".log"}
_OPTIONS = {field.name for field in fields(StopKeyword)} - {"text"}


@dataclass(frozen=True)
class StopFile:
    keywords: tuple[StopKeyword, ...]
    notes: tuple[str, ...] = ()  # sentences for the user, on what had to be guessed
    lost_quotes: bool = False  # reading it with `keep_quotes` gives other keywords


def read_stop_file(path: Path, keep_quotes: bool = False) -> StopFile:
    """`keep_quotes` matters only for a text file whose keywords are all in quotes: its lines stay whole."""
    decoded = read_decoded(path, MAX_MEGABYTES)
    found = parse_stop_list(decoded.text, path.name, keep_quotes)
    notes = (decoded.note, *found.notes) if decoded.note else found.notes
    return StopFile(found.keywords, notes, found.lost_quotes)


def parse_stop_list(text: str, file_name: str, keep_quotes: bool = False) -> StopFile:
    text = re.sub(r"\r\n?", "\n", text)
    try:
        found = _parse(text, file_name, keep_quotes) if text.strip() and "\0" not in text else StopFile(())
    except InvalidSettingError as error:
        raise CaesuraError(f"In {file_name}: {error}") from error
    except RecursionError:
        found = StopFile(())
    if not found.keywords:
        raise CaesuraError(
            f"{file_name} holds no stop list; choose text with one keyword a line, a JSON array, "
            "or a preset that has stop strings."
        )
    return found


def _parse(text: str, file_name: str, keep_quotes: bool) -> StopFile:
    is_array = text.lstrip().startswith("[")  # whose quotes are not in doubt
    if not is_array and (strings := quoted.read_several(text)):
        if keep_quotes:
            return StopFile(_keywords(_lines(text)))
        note = f"All keywords in {file_name} were in quotes, which were left out."
        return StopFile(_keywords(strings), (note,), lost_quotes=True)
    if not is_array and quoted.read(text):  # one line alone proves nothing
        note = f"The one keyword in {file_name} was taken with its quotes."
        return StopFile(_keywords(_lines(text)), (note,))
    return StopFile(_keywords(_entries(text, file_name)))


def _keywords(entries: list[Any]) -> tuple[StopKeyword, ...]:
    check_count(len(entries))
    return distinct_keywords(keyword_from(entry) for entry in entries if entry not in ("", None))


def _lines(text: str) -> list[str]:
    """Editors leave unseen spaces at the end of a line, so one that is meant is written as ␣."""
    return [from_editable(line.rstrip(" \t")) for line in text.split("\n") if line.strip()]


def _entries(text: str, file_name: str) -> list[Any]:
    suffix = Path(file_name).suffix.lower()
    try:
        document = json.loads(text, strict=False)
    except ValueError as error:
        document = _python_list(text)
        if document is None and _is_meant_as_json(text, suffix):
            raise CaesuraError(f"{file_name} is not valid JSON ({error}); correct it.") from error
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        return list(_find_in(document))
    if modelfile.is_one(text, file_name):
        return modelfile.read(text)
    if shown := re.findall(r'(?m)^[ \t]*stop[ \t]{2,}"(.*)"[ \t]*$', text):  # as `ollama show` prints them
        return [unescape(value) for value in shown]
    return [] if suffix in _OTHER_DOCUMENTS else _lines(text)


def _is_meant_as_json(text: str, suffix: str) -> bool:
    start = r'\s*\[\s*(\{\s*)?"' if suffix == ".txt" else r'\s*[\[{][\s{]*"'
    return suffix == ".json" or re.match(start, text) is not None


def _python_list(text: str) -> list[str] | None:
    """As it is copied out of code, where it may have comments, single quotes or no brackets."""
    if not re.match(r"""\s*+\[?\s*+['"“]""", text):
        return None
    if strings := quoted.read(text):  # first, as Python would join two lines that lack their comma
        return strings
    with suppress(ValueError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(text.strip())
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
            if key == "custom_stopping_strings":
                yield from map(_with_speakers, _custom_stopping_strings(value))
            elif key in _SILLYTAVERN_KEYS:
                yield from map(_with_speakers, _listed(value))
            elif key in _LIST_KEYS:
                yield from _listed(value)
            elif key in _SILLYTAVERN_TURN_KEYS and node.get("sequences_as_stop_strings") is True:
                yield from (
                    _with_speakers(line)
                    for text in _listed(value)
                    for line in text.split("\n")
                    if line.strip()
                )
            elif key not in _NOT_SETTINGS:
                yield from _find_in(value)


def _custom_stopping_strings(value: Any) -> list[str]:
    """Under this name SillyTavern keeps a JSON array, and text-generation-webui strings without brackets."""
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return quoted.read(value) or [value]
    return _listed(value)


def _listed(value: Any) -> list[str]:
    if isinstance(value, str) and re.fullmatch(r'\s*\[\s*+(".*")?\s*+\]\s*', value, re.DOTALL):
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
