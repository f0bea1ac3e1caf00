"""Writes a stop list for Caesura or for another app."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backend.errors import CaesuraError
from backend.stops.keyword import StopKeyword
from backend.stops.lists import modelfile
from backend.stops.lists.app_settings import LM_STUDIO_KEY
from backend.stops.lists.entries import as_plain_data
from backend.stops.lists.reading import parse_stop_list
from backend.stops.notation import ESCAPED_SYMBOLS, editable

# What already has a backslash is matched too, so that it is passed over.
_ESCAPE_OR_SYMBOL = re.compile(r"\\[nrt\\↵␍⇥␣]|[↵␍⇥]")


@dataclass(frozen=True)
class ListFormat:
    label: str
    file_name: str  # the one to suggest
    write: Callable[[list[str]], str]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


def _text(texts: list[str]) -> str:
    """One keyword a line. If that would be read back as another format, each line is put in quotes."""
    plain = "".join(f"{_as_line(text)}\n" for text in texts)
    if not texts or _reads_back(plain, texts):
        return plain
    return "".join(json.dumps(text, ensure_ascii=False) + ",\n" for text in texts)


def _as_line(text: str) -> str:
    r"""A file gets \n where the editor shows ↵, as that is easier to type."""
    return _ESCAPE_OR_SYMBOL.sub(lambda found: ESCAPED_SYMBOLS.get(found[0], found[0]), editable(text))


def _reads_back(written: str, texts: list[str]) -> bool:
    try:
        keywords = parse_stop_list(written, "stops.txt").keywords
    except CaesuraError:
        return False
    return [keyword.text for keyword in keywords] == list(dict.fromkeys(texts))


def _openai(texts: list[str]) -> str:
    return _json({"stop": texts})


def _lm_studio(texts: list[str]) -> str:
    preset = {
        "identifier": "@local:stops",
        "name": "Stops",
        "operation": {"fields": [{"key": LM_STUDIO_KEY, "value": texts}]},
        "load": {"fields": []},
    }
    return _json(preset)


def _sillytavern(texts: list[str]) -> str:
    return _json({"custom_stopping_strings": json.dumps(texts, ensure_ascii=False)})


def _transformers(texts: list[str]) -> str:
    return _json({"stop_strings": texts})


FORMATS = {
    "caesura": ListFormat("Caesura, with each keyword's options", "stops.json", _json),
    "text": ListFormat("Text, one keyword a line", "stops.txt", _text),
    "json": ListFormat("JSON array", "stops.json", _json),
    "openai": ListFormat("OpenAI request body", "request.json", _openai),
    "ollama": ListFormat("Ollama Modelfile", "stops.Modelfile", modelfile.write),
    "lmstudio": ListFormat("LM Studio preset", "stops.preset.json", _lm_studio),
    "sillytavern": ListFormat("SillyTavern stopping strings", "stopping-strings.json", _sillytavern),
    "transformers": ListFormat("generation_config.json", "generation_config.json", _transformers),
}


def write_stop_list(keywords: Sequence[StopKeyword], format_name: str) -> tuple[str, str]:
    """The file's text, and a sentence on what that format had no room for, if anything."""
    if format_name == "caesura":
        return _json(as_plain_data(keywords)), ""
    kept = [keyword for keyword in keywords if keyword.enabled and not keyword.regex]
    if format_name == "ollama":
        kept = [keyword for keyword in kept if modelfile.can_hold(keyword.text)]
    text = FORMATS[format_name].write([keyword.text for keyword in kept])
    return text, _describe_loss(kept, left_out=len(keywords) - len(kept))


def _describe_loss(kept: list[StopKeyword], left_out: int) -> str:
    losses = []
    if left_out:
        losses.append(f"{left_out} of the keywords (patterns, switched off, or not writable there)")
    if any(keyword.match_case or keyword.whole_word or keyword.keep for keyword in kept):
        losses.append("the keywords' options")
    return f"This format leaves out {' and '.join(losses)}." if losses else ""
