"""One web page that needs no other file, and whose policy lets nothing run or load."""

import json
import re
from collections.abc import Iterable, Iterator
from html import escape, unescape
from itertools import chain
from typing import TextIO

import resources
from backend.chat.chat import Chat
from backend.markdown import to_html
from backend.transcripts.documents.body import lines_of
from backend.transcripts.documents.json_answers import as_code_block, is_json
from backend.transcripts.format import DocumentReader, Format, Writer
from backend.transcripts.sections import EXPORTED_KINDS, KINDS, VERBATIM_KINDS, Section, sections_of_all

_HEAD = """<!DOCTYPE html>
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style></head><body>
"""
# Each element also carries its section as JSON. That is what is read back, and not the rendered text.
_SOURCE = re.compile(r'<(?:h1|section|details) data-source="([^"]*)"')
_FOLDED_KINDS = ("reasoning", *VERBATIM_KINDS)
_MARKDOWN_KINDS = ("assistant", "reasoning")
_ALL_KINDS = ("title", *KINDS, *EXPORTED_KINDS)


def write(chats: Iterable[Chat]) -> Iterator[str]:
    sections = sections_of_all(chats)
    first_title = next(sections, Section("title", "No chats"))
    style = (resources.FOLDER / "page.css").read_text("utf-8")
    yield _HEAD.format(title=escape(first_title.text), style=style)
    for section in chain([first_title], sections):
        yield _element_of(section)
    yield "</body></html>\n"


def _element_of(section: Section) -> str:
    source = f'data-source="{escape(json.dumps(section))}"'
    if section.kind == "title":
        return f"<h1 {source}>{escape(section.text)}</h1>\n"
    heading = heading_of(section)
    body = body_of(section)
    if section.kind in _FOLDED_KINDS:
        return f"<details {source}><summary>{heading}</summary>\n{body}</details>\n"
    return f'<section {source} class="{section.kind}"><h2>{heading}</h2>\n{body}</section>\n'


def heading_of(section: Section) -> str:
    return f"{section.kind.capitalize()} <small>{escape(section.note)}</small>"


def body_of(section: Section) -> str:
    if section.kind == "assistant" and is_json(section.text):
        return to_html(as_code_block(section.text))
    if section.kind in _MARKDOWN_KINDS:
        return f'<div dir="auto">{to_html(section.text)}</div>'
    tag = "pre" if section.kind in VERBATIM_KINDS else "p"
    return f'<{tag} dir="auto" style="white-space: pre-wrap">{escape(section.text)}</{tag}>'


def read(file: TextIO) -> Iterator[Section]:
    for line in lines_of(file):
        for source in _SOURCE.findall(line):
            section = _section_from(source)
            if section:
                yield section


def _section_from(source: str) -> Section | None:
    """Gives `None` for an attribute that we did not write."""
    try:
        fields = json.loads(unescape(source))
    except (ValueError, RecursionError):
        return None
    match fields:
        case [str(kind), str(text), str(note)] if kind in _ALL_KINDS:
            return Section(kind, text, note)
    return None


FORMAT = Format(
    writer=Writer(suffix="html", label="Web page", write=write, other_names=("htm",)),
    document=DocumentReader(starts_with="<", suffixes=(".html", ".htm"), read=read),
)
