"""Whether transformers is known to build a tokenizer from a folder's files."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from backend.architectures.other_kinds import USUAL_TOKENIZER_CLASSES
from backend.weights.folder import read_json_if_there

# A model that also sees may keep its chat template in one of these, apart from the tokenizer.
PROCESSOR_FILES = ("chat_template.json", "processor_config.json")

_SPECIAL_TOKENS = ("bos_token", "eos_token", "unk_token", "pad_token", "sep_token", "cls_token", "mask_token")
# The parts of tokenizer.json beside its model.
_STEPS = {"added_tokens", "normalizer", "pre_tokenizer", "post_processor", "decoder"}
_VOCABULARY_START = re.compile(rb'"vocab"\s*:')
_LONGEST_START = 4_000_000  # bytes; the 6,400 added tokens of Gemma 3 take about one million


def confirm_tokenizer(folder: Path, config: dict[str, Any], name: str) -> bool:
    """Gives False where only loading could tell."""
    settings = tokenizer_settings(folder, name)
    stated_class = settings.get("tokenizer_class") or config.get("tokenizer_class")
    if stated_class and str(stated_class).removesuffix("Fast") not in USUAL_TOKENIZER_CLASSES:
        return False
    if names_own_code(settings) or not _are_usual(settings):
        return False
    if not _are_usual(read_json_if_there(folder / "special_tokens_map.json", name)):
        return False

    file = folder / "tokenizer.json"
    if not file.is_file():
        return False
    stat = file.stat()
    return _steps_can_be_built(file, stat.st_size, stat.st_mtime_ns)


def tokenizer_settings(folder: Path, name: str) -> dict[str, Any]:
    return read_json_if_there(folder / "tokenizer_config.json", name)


def names_own_code(settings: dict[str, Any]) -> bool:
    classes = settings.get("auto_map", {})
    return not isinstance(classes, dict) or "AutoTokenizer" in classes


def _are_usual(settings: dict[str, Any]) -> bool:
    sides = [settings.get("padding_side", "left"), settings.get("truncation_side", "left")]
    has_usual_sides = all(side in ("left", "right") for side in sides)
    has_usual_length = isinstance(settings.get("model_max_length"), int | float | None)
    return has_usual_sides and has_usual_length and _has_usual_tokens(settings)


def _has_usual_tokens(settings: dict[str, Any]) -> bool:
    added = settings.get("added_tokens_decoder", {})
    extra = settings.get("additional_special_tokens") or []
    if not (isinstance(added, dict) and isinstance(extra, list)):
        return False
    if not all(number.isdecimal() and isinstance(token, dict) for number, token in added.items()):
        return False
    named = [settings[field] for field in _SPECIAL_TOKENS if settings.get(field) is not None]
    return all(_is_token(token) for token in [*named, *extra, *added.values()])


def _is_token(token: object) -> bool:
    """Either its text, or a record that holds the text."""
    text = token.get("content") if isinstance(token, dict) else token
    return isinstance(text, str)


@lru_cache(maxsize=512)
def _steps_can_be_built(file: Path, _size: int, _changed: int) -> bool:
    """Builds the tokenizer around an empty vocabulary.

    The real one comes last in the file and is nearly all of it, so reading it would make a list slow.
    The file's size and time are parameters only so that a changed file is not answered from the cache.
    """
    from tokenizers import Tokenizer

    with file.open("rb") as opened:
        start = opened.read(_LONGEST_START)
    vocabulary = _VOCABULARY_START.search(start)
    if vocabulary is None:
        return False

    ending = "{}" + "}}"  # the empty vocabulary, and the ends of the model and of the file
    try:
        description = json.loads(start[: vocabulary.end()].decode() + ending)
        model = description["model"]
        if model.get("type") == "Unigram":
            model.update(vocab=[["a", 0.0]], unk_id=0)
        else:
            model.update(merges=[])
        Tokenizer.from_str(json.dumps(description))
    except Exception:  # the tokenizers package raises no narrower type
        return False
    return _STEPS.issubset(description)
