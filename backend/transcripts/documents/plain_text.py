"""Plain text. Every line of a message is indented, so none can pose as a speaker's."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from backend.chat.chat import Chat
from backend.files import normalize_line_ends
from backend.transcripts.documents.body import Body, lines_of
from backend.transcripts.format import DocumentReader, Format, Writer
from backend.transcripts.sections import EXPORTED_KINDS, KINDS, Section, sections_of_all

_MARGIN = "  "
# "User (a note):", or "User: the first line" as people type it.
_HEADING = re.compile(
    rf"(?P<kind>title|{'|'.join(KINDS)})(?: \((?P<note>.*)\):\s*|: ?(?P<first_line>.*))",
    re.IGNORECASE | re.ASCII,
)
_EXPORTED_HEADING = re.compile(
    rf"(?P<kind>{'|'.join(map(str.capitalize, EXPORTED_KINDS))})(?: \((?P<note>.*)\))?:\s*"
)


class _Heading(NamedTuple):
    kind: str
    note: str = ""
    first_line: str = ""


def write(chats: Iterable[Chat]) -> Iterator[str]:
    for kind, text, note, _ in sections_of_all(chats):
        if kind == "title":
            yield f"Title: {text}\n\n"
            continue
        heading = f"{kind.capitalize()} ({note})" if note else kind.capitalize()
        lines = normalize_line_ends(text).split("\n")
        body = "".join(f"{_MARGIN}{line}\n" for line in lines)
        yield f"{heading}:\n{body}\n"


def read(file: TextIO) -> Iterator[Section]:
    """Text that does not start with a heading is no transcript."""
    lines = lines_of(file)
    first_line = next((line for line in lines if line.strip()), "")
    heading = _heading_in(first_line)
    if heading is None:
        return

    body = _body_under(heading)
    for line in lines:
        next_heading = _heading_in(line)
        # In a message that was typed without a margin, only the kinds that people type begin a new section.
        in_typed_message = heading.kind != "title" and body.is_typed
        if next_heading and (next_heading.kind in KINDS or not in_typed_message):
            yield from _sections(heading, body)
            heading = next_heading
            body = _body_under(heading)
        else:
            body.add(line)
    yield from _sections(heading, body)


def _heading_in(line: str) -> _Heading | None:
    if found := _HEADING.fullmatch(line):
        return _Heading(found["kind"].lower(), found["note"] or "", found["first_line"] or "")
    if found := _EXPORTED_HEADING.fullmatch(line):
        return _Heading(found["kind"].lower(), found["note"] or "")
    return None


def _body_under(heading: _Heading) -> Body:
    body = Body(_MARGIN)
    body.add(heading.first_line.strip())
    return body


def _sections(heading: _Heading, body: Body) -> Iterator[Section]:
    if heading.kind != "title":
        yield Section(heading.kind, body.text, heading.note)
        return
    title, _, preface = body.text.partition("\n")
    yield Section("title", title)
    if preface:
        yield Section("", preface)


FORMAT = Format(
    writer=Writer(suffix="txt", label="Plain text", write=write, other_names=("text",)),
    document=DocumentReader(starts_with="", suffixes=(".txt",), read=read),
)
