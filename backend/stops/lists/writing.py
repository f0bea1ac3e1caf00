"""Writes a stop list for Caesura or for another app."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from backend.errors import CaesuraError
from backend.stops.keyword import StopKeyword
from backend.stops.lists import modelfile
from backend.stops.lists.reading import LM_STUDIO_KEY, parse_stop_list
from backend.stops.notation import editable


@dataclass(frozen=True)
class ListFormat:
    label: str
    file_name: str
    write: Callable[[list[str]], str]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


def _text(texts: list[str]) -> str:
    """Lines that would be taken for another format, as when all have quotes, go in quotes of their own."""
    plain = _lines(texts)
    if not texts or _reads_back(plain, texts):
        return plain
    return "".join(json.dumps(text, ensure_ascii=False) + ",\n" for text in texts)


def _reads_back(written: str, texts: list[str]) -> bool:
    try:
        keywords = parse_stop_list(written, "stops.txt").keywords
    except CaesuraError:
        return False
    return [keyword.text for keyword in keywords] == list(dict.fromkeys(texts))


def _lines(texts: list[str]) -> str:
    escapes = {"↵": r"\n", "␍": r"\r", "⇥": r"\t"}
    lines = (editable(text) for text in texts)
    return "".join(_ESCAPED.sub(lambda found: escapes.get(found[0], found[0]), line) + "\n" for line in lines)


def _lm_studio(texts: list[str]) -> str:
    operation = {"fields": [{"key": LM_STUDIO_KEY, "value": texts}]}
    return _json(
        {"identifier": "@local:stops", "name": "Stops", "operation": operation, "load": {"fields": []}}
    )


_ESCAPED = re.compile(r"\\[nrt\\↵␍⇥␣]|[↵␍⇥]")
FORMATS = {
    "caesura": ListFormat("Caesura, with each keyword's options", "stops.json", _json),
    "text": ListFormat("Text, one keyword a line", "stops.txt", _text),
    "json": ListFormat("JSON array", "stops.json", _json),
    "openai": ListFormat("OpenAI request body", "request.json", lambda texts: _json({"stop": texts})),
    "ollama": ListFormat("Ollama Modelfile", "stops.Modelfile", modelfile.write),
    "lmstudio": ListFormat("LM Studio preset", "stops.preset.json", _lm_studio),
    "sillytavern": ListFormat(
        "SillyTavern stopping strings",
        "stopping-strings.json",
        lambda texts: _json({"custom_stopping_strings": json.dumps(texts, ensure_ascii=False)}),
    ),
    "transformers": ListFormat(
        "generation_config.json", "generation_config.json", lambda texts: _json({"stop_strings": texts})
    ),
}


def as_plain_data(keywords: Sequence[StopKeyword]) -> list[Any]:
    """A string for a keyword without options, and an object for any other."""
    return [word.text if word == StopKeyword(word.text) else asdict(word) for word in keywords]


def write_stop_list(keywords: Sequence[StopKeyword], format_name: str) -> tuple[str, str]:
    """The file's text, and a sentence on what that format had no room for, if anything."""
    if format_name == "caesura":
        return _json(as_plain_data(keywords)), ""
    kept = [word for word in keywords if word.enabled and not word.regex]
    kept = [word for word in kept if format_name != "ollama" or modelfile.can_hold(word.text)]
    losses = []
    if left_out := len(keywords) - len(kept):
        losses.append(f"{left_out} of the keywords (patterns, switched off, or not writable there)")
    if any(word.match_case or word.whole_word or word.keep for word in kept):
        losses.append("the keywords' options")
    loss = f"This format leaves out {' and '.join(losses)}." if losses else ""
    return FORMATS[format_name].write([word.text for word in kept]), loss
