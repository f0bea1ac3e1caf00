"""Takes JSON or JSON Lines apart one record at a time.

It finds where a record ends by its brackets before parsing it. A streaming parser would give up at the
first mistake, and lose every record after it.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, TextIO

from backend.transcripts.limits import MAX_DEPTH, MAX_RECORD_CHARACTERS, nested_too_deeply, record_too_large

MIXED_ENCODINGS = "it is not in the encoding that the file starts in"
_CHUNK = 1 << 20
_TO_NEXT_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])?', re.DOTALL)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_OUR_LIST = re.compile(r'\s*\{(?=[^\[]*"caesura-chats")(?=[^\[]*"version")([^\[{]*)"chats"\s*:\s*(?=\[)')

Entry = tuple[str, Any]  # a place, and what is there or the `ValueError` that says why not


def entries(open_text: Callable[[], TextIO]) -> Iterator[Entry]:
    """Our own list of chats comes as one small document for each chat."""
    with open_text() as file:
        one_a_line = _has_one_a_line(file)
    with open_text() as file:
        if one_a_line:
            yield from _lines(file)
            return
        start = file.read(_CHUNK).lstrip()
        if ours := _OUR_LIST.match(start):
            for place, text in _split(start[ours.end() + 1 :], file, in_list=True):
                yield place, _parsed(f'{{{ours[1]}"chats": [{text}]}}') if isinstance(text, str) else text
        else:
            for place, text in _split(start.removeprefix("["), file, in_list=start.startswith("[")):
                yield place, _parsed(text) if isinstance(text, str) else text


def _has_one_a_line(file: TextIO) -> bool:
    lines = (line for line in iter(lambda: file.readline(8 * _CHUNK), "") if line.strip())
    first = next(lines, "")
    if not first.endswith("\n") or first.rstrip().endswith(("[", "{")) or not (second := next(lines, "")):
        return False
    return any(
        isinstance(_parsed(line), dict | list) for line in (first, second)
    ) and not first.rstrip().endswith(",")


def _lines(file: TextIO) -> Iterator[Entry]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_RECORD_CHARACTERS:
            raise record_too_large()
        if line.strip():
            yield f"line {number:,}", _parsed(line.lstrip("\ufeff"))


def _split(text: str, file: TextIO, in_list: bool) -> Iterator[tuple[str, str | ValueError]]:
    return ((f"record {n:,}", record) for n, record in enumerate(_records(text, file, in_list), 1))


def _records(text: str, file: TextIO, in_list: bool) -> Iterator[str | ValueError]:
    start = position = depth = 0
    while True:
        found = _TO_NEXT_BRACKET.match(text, position)
        assert found
        position = found.end()
        bracket = found[1]
        if bracket is None:
            text, position, start = (text[start:], position - start, 0) if depth else (text[position:], 0, 0)
            if len(text) > MAX_RECORD_CHARACTERS:
                raise record_too_large()
            if not (more := file.read(max(_CHUNK, len(text) - position))):
                break
            text += more
        elif bracket in "[{":
            start = start if depth else position - 1
            depth = depth + 1
            if depth > MAX_DEPTH:
                raise nested_too_deeply()
        elif depth == 1 and text[start] + bracket == "{]" and (later := _records_after(text[start:position])):
            depth = 0
            in_list = False
            yield ValueError("it is not closed")
            yield from later
        elif depth:
            if not (depth := depth - 1):
                yield text[start:position]
        elif bracket == "]":
            in_list = False
    if depth and (later := _records_after(text[start:])):
        yield ValueError("it is not closed")
        yield from later
    elif depth or in_list:
        yield ValueError("the file breaks off here" + ", or this record is never closed" * bool(depth))


def _records_after(broken: str) -> list[str]:
    """Those of the outermost lines that open with the same key as the broken record."""
    if not (key := re.match(r'\{\s*("\w+")', broken)):
        return []
    openings = list(re.finditer(rf"\n([ \t]*)(?=\{{\s*{key[1]})", broken))
    margin = min((len(opening[1]) for opening in openings), default=0)
    starts = [opening.end() for opening in openings if len(opening[1]) == margin]
    return [
        broken[start : broken.rfind("}", start, end) + 1] for start, end in pairwise([*starts, len(broken)])
    ]


def _parsed(text: str) -> Any:
    if not text.isascii() and _STRAY_BYTE.search(text):
        return ValueError(MIXED_ENCODINGS)
    with suppress(RecursionError):
        try:
            return json.loads(text, strict=False)
        except ValueError as error:
            return ValueError(f"it is not valid JSON ({getattr(error, 'msg', error)})")
    raise nested_too_deeply()
