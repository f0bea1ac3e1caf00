"""One web page that needs no other file, and whose policy lets nothing run or be fetched."""

import json
import re
from collections.abc import Iterable, Iterator
from html import escape, unescape
from itertools import chain
from typing import TextIO

import resources
from backend.chat.chat import Chat
from backend.documents.pictures.data_urls import data_url
from backend.markdown import to_html
from backend.transcripts.documents.body import lines_of
from backend.transcripts.documents.json_answers import as_code_block, is_json
from backend.transcripts.format import DocumentReader, Format, Writer
from backend.transcripts.sections import EXPORTED_KINDS, KINDS, VERBATIM_KINDS, Section, sections_of_all

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_HEAD = """<!DOCTYPE html>
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style></head><body>
"""
# Each element also carries its section as JSON. That is what is read back, and not the rendered text.
_SOURCE = re.compile(r'<(?:h1|section|details) data-source="([^"]*)"')
# A picture is not written twice, so it is read from the tag that shows it.
_PICTURE = re.compile(r' class="picture"><h2>[^<]*<small>[^<]*</small></h2><img src="([^"]*)"')
_FOLDED_KINDS = ("reasoning", *VERBATIM_KINDS)
_MARKDOWN_KINDS = ("assistant", "reasoning")
_ALL_KINDS = ("title", *KINDS, *EXPORTED_KINDS)


def write(chats: Iterable[Chat]) -> Iterator[str]:
    sections = sections_of_all(chats)
    first_title = next(sections, Section("title", "No chats"))
    style = (resources.FOLDER / "page.css").read_text("utf-8")
    yield _HEAD.format(policy=_POLICY, title=escape(first_title.text), style=style)
    for section in chain([first_title], sections):
        yield _element_of(section)
    yield "</body></html>\n"


def _element_of(section: Section) -> str:
    source = f'data-source="{escape(json.dumps([section.kind, section.text, section.note]))}"'
    if section.kind == "title":
        return f"<h1 {source}>{escape(section.text)}</h1>\n"
    heading = heading_of(section)
    if section.image:
        picture = f'<img src="{data_url(section.image)}" alt="{escape(section.note)}">'
        return f'<section {source} class="picture"><h2>{heading}</h2>{picture}</section>\n'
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
        for source in _SOURCE.finditer(line):
            section = _section_from(source[1])
            if section and section.kind == "attached image":
                picture = _PICTURE.match(line, source.end())
                yield section._replace(text=picture[1]) if picture else section
            elif section:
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
