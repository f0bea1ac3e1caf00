"""Plain text. Every line of a message is indented, so none can pose as a speaker's."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from backend.chat.chat import Chat
from backend.transcripts.documents.sections import KINDS, Body, Section, lines_of, sections_of

_MARGIN = "  "
_HEADING = re.compile(rf"(title|{'|'.join(KINDS)})(?: \((.*)\):\s*|: ?(.*))", re.IGNORECASE | re.ASCII)


def write(chats: Iterable[Chat]) -> Iterator[str]:
    for kind, text, note in (section for chat in chats for section in sections_of(chat)):
        if kind == "title":
            yield f"Title: {text}\n\n"
        else:
            body = "".join(f"{_MARGIN}{line}\n" for line in re.split(r"\r\n?|\n", text))
            yield f"{kind.title()}{f' ({note})' if note else ''}:\n{body}\n"


def read(file: TextIO) -> Iterator[Section]:
    """Text that does not start with a heading is no transcript."""
    heading = None
    body = Body(_MARGIN)
    for line in lines_of(file):
        found = _HEADING.fullmatch(line)
        is_typed = heading and heading[1].lower() != "title" and body.is_typed
        if found and not (is_typed and found[1].lower() == "title"):
            if heading:
                yield from _sections(heading, body)
            heading = found
            body = Body(_MARGIN)
            body.add((found[3] or "").strip())
        elif heading:
            body.add(line)
        elif line.strip():
            return
    if heading:
        yield from _sections(heading, body)


def _sections(heading: re.Match[str], body: Body) -> list[Section]:
    if (kind := heading[1].lower()) != "title":
        return [Section(kind, body.text, heading[2] or "")]
    title, _, rest = body.text.partition("\n")
    return [Section(kind, title), *([Section("", rest)] if rest else [])]
