"""Markdown. Each message is a quote, in which it cannot pose as another turn or leave a code fence open."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from backend.chat.chat import Chat
from backend.documents.pictures.data_urls import data_url
from backend.files import normalize_line_ends
from backend.transcripts.documents.body import Body, lines_of
from backend.transcripts.documents.json_answers import is_json
from backend.transcripts.documents.markdown_quoting import MARGIN, original_of, quoted, quoted_verbatim
from backend.transcripts.format import DocumentReader, Format, Writer
from backend.transcripts.sections import (
    EXPORTED_KINDS,
    KINDS,
    VERBATIM_KINDS,
    Section,
    is_note,
    sections_of_all,
)

_HEADING = re.compile(rf"#+ +(?P<kind>{'|'.join(KINDS)}):?\s*", re.IGNORECASE | re.ASCII)
_EXPORTED_HEADING = re.compile(rf"## (?P<kind>{'|'.join(map(str.capitalize, EXPORTED_KINDS))})\s*")
_ITALIC_LINE = re.compile(r"\*(?P<text>(?:\\.|[^\\*])+)\*\s*")
_PICTURE = re.compile(r"!\[\]\((?P<url>data:[^)]*)\)")
_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>#&~|$]")
_ESCAPED_CHARACTER = re.compile(r"\\([^\w\s]|_)")
# Markdown does not show this after a heading. It keeps a title such as "User" from reading back as a speaker.
_CLOSING_HASH = " #"


def write(chats: Iterable[Chat]) -> Iterator[str]:
    for section in sections_of_all(chats):
        if section.kind == "title":
            yield _written_title(section.text)
        else:
            yield _written_section(section)


def _written_title(title: str) -> str:
    heading = f"# {_escaped(title)}"
    if _HEADING.fullmatch(heading):
        heading += _CLOSING_HASH
    return f"{heading}\n\n"


def _written_section(section: Section) -> str:
    blocks = [f"## {section.kind.capitalize()}"]
    if section.note:
        blocks.append(f"*{_escaped(section.note)}*")
    blocks.append(_quoted_text_of(section))
    return "\n\n".join(blocks) + "\n\n"


def _quoted_text_of(section: Section) -> str:
    if section.image:
        return f"{MARGIN}![]({data_url(section.image)})"
    text = normalize_line_ends(section.text)
    if section.kind in VERBATIM_KINDS:
        return quoted_verbatim(text)
    if section.kind == "assistant" and is_json(text):
        return quoted_verbatim(text, is_json=True)
    return quoted(text)


def read(file: TextIO) -> Iterator[Section]:
    section = _OpenSection("")
    for line in lines_of(file):
        heading = _HEADING.fullmatch(line)
        if not heading and not section.is_typed_message:
            heading = _EXPORTED_HEADING.fullmatch(line)

        if heading:
            yield from section.close()
            section = _OpenSection(heading["kind"].lower())
        elif line.startswith("# ") and not section.is_typed_message:
            yield from section.close()
            title = line.removeprefix("# ").strip().removesuffix(_CLOSING_HASH)
            yield Section("title", _unescaped(title))
            section = _OpenSection("")
        else:
            section.add(line)
    yield from section.close()


class _OpenSection:
    """The section that is being read."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._note = ""
        self._body = Body(MARGIN)

    @property
    def is_typed_message(self) -> bool:
        """Such a message is not in a quote, so its own headings must not be taken for ours."""
        return bool(self._kind) and self._body.is_typed

    def add(self, line: str) -> None:
        if self._body.is_empty and not self._note:
            self._note = self._note_in(line)
            if self._note:
                return
        self._body.add(line if line.strip() else "")

    def _note_in(self, line: str) -> str:
        italic = _ITALIC_LINE.fullmatch(line)
        if not italic:
            return ""
        text = _unescaped(italic["text"])
        return text if is_note(self._kind, text) else ""

    def close(self) -> Iterator[Section]:
        if self._kind == "attached image" and (picture := _PICTURE.fullmatch(self._body.text.strip())):
            yield Section(self._kind, picture["url"], self._note)
        elif self._kind or not self._body.is_empty:
            yield Section(self._kind, original_of(self._body.text), self._note)


def _escaped(text: str) -> str:
    return _SPECIAL_CHARACTER.sub(r"\\\g<0>", text)


def _unescaped(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(r"\1", text)


FORMAT = Format(
    writer=Writer(suffix="md", label="Markdown", write=write, other_names=("markdown",)),
    document=DocumentReader(starts_with="#", suffixes=(".md", ".markdown"), read=read),
)
