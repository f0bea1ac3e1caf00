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
from backend.transcripts.documents.sections import KINDS, Section, lines_of, sections_of

_HEAD = """<!DOCTYPE html>
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style></head><body>
"""
_SOURCE = re.compile(r'<(?:h1|section|details) data-source="([^"]*)"')


def write(chats: Iterable[Chat]) -> Iterator[str]:
    sections = (section for chat in chats for section in sections_of(chat))
    first = next(sections, Section("title", "No chats"))
    yield _HEAD.format(title=escape(first.text), style=(resources.FOLDER / "page.css").read_text("utf-8"))
    for section in chain([first], sections):
        # Each element also carries its Markdown, for reading back.
        source = f'data-source="{escape(json.dumps(section))}"'
        heading = heading_of(section)
        body = body_of(section)
        if section.kind == "title":
            yield f"<h1 {source}>{escape(section.text)}</h1>\n"
        elif section.kind in ("reasoning", "file"):
            yield f"<details {source}><summary>{heading}</summary>\n{body}</details>\n"
        else:
            yield f'<section {source} class="{section.kind}"><h2>{heading}</h2>\n{body}</section>\n'
    yield "</body></html>\n"


def heading_of(section: Section) -> str:
    return f"{section.kind.title()} <small>{escape(section.note)}</small>"


def body_of(section: Section) -> str:
    if section.kind in ("assistant", "reasoning"):
        return f'<div dir="auto">{to_html(section.text)}</div>'
    tag = "pre" if section.kind == "file" else "p"
    return f'<{tag} dir="auto" style="white-space: pre-wrap">{escape(section.text)}</{tag}>'


def read(file: TextIO) -> Iterator[Section]:
    for line in lines_of(file):
        for source in _SOURCE.findall(line):
            try:
                fields = json.loads(unescape(source))
            except (ValueError, RecursionError):
                continue
            if (
                isinstance(fields, list)
                and [*map(type, fields)] == [str] * 3
                and fields[0] in (*KINDS, "title")
            ):
                yield Section(*fields)
