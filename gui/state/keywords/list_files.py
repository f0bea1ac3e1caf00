"""The reader and the writers for each kind of list. They are imported only when a file is used."""

from collections.abc import Sequence
from pathlib import Path

from backend import StopKeyword
from backend.files import write_text
from backend.stops.folding import fold
from backend.stops.lists import reading, writing
from gui.state.keywords.kinds import AVOID, ListKind


def formats_for(kind: ListKind) -> dict[str, writing.ListFormat]:
    return writing.AVOID_FORMATS if kind is AVOID else writing.FORMATS


def read_list(kind: ListKind, path: Path, keep_quotes: bool) -> reading.StopFile:
    read = reading.read_avoid_file if kind is AVOID else reading.read_stop_file
    file = read(path, keep_quotes)
    # `fold` caches its results. Filling the cache here spares the window's thread that work.
    for keyword in file.keywords:
        fold(keyword.text, False)
    return file


def write_list(kind: ListKind, keywords: Sequence[StopKeyword], path: Path, format_name: str) -> str:
    """Gives a sentence on what the format had no room for, if anything."""
    write = writing.write_avoid_list if kind is AVOID else writing.write_stop_list
    text, what_was_lost = write(keywords, format_name)
    write_text(path, text)
    return what_was_lost
