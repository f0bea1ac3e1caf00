"""Reads a stop list from a file."""

import json
import re
from pathlib import Path

from backend.errors import CaesuraError
from backend.files import read_text
from backend.stops.keyword import StopKeyword, as_keywords
from backend.stops.notation import from_editable

MAX_MEGABYTES = 5


def read_stop_list(path: Path) -> tuple[StopKeyword, ...]:
    """Takes a JSON array of strings, or text with one keyword a line.

    Editors leave unseen spaces at the end of a line, so one that is meant is written as ␣.
    """
    text = read_text(path, MAX_MEGABYTES)
    try:
        listed = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        if path.suffix.lower() == ".json" or re.match(r'\s*\[\s*"', text):
            raise CaesuraError(f"{path.name} is not valid JSON ({error}); correct it.") from error
        listed = None
    if not isinstance(listed, list | dict):
        listed = [from_editable(line.rstrip(" \t")) for line in re.split(r"[\r\n]+", text) if line.strip()]
    if not listed or isinstance(listed, dict) or not all(isinstance(item, str) for item in listed):
        raise CaesuraError(
            f"{path.name} holds no stop list; give one keyword a line, or a JSON array of strings."
        )
    return as_keywords(listed)
