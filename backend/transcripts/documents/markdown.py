"""Markdown. A message keeps its own, inside a quote, where it cannot pose as a turn or leave a fence open."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from markdown_it import MarkdownIt

from backend.chat.chat import Chat
from backend.chat.parts import fence_for
from backend.transcripts.documents.sections import KINDS, Body, Section, is_note, lines_of, sections_of

_PARSER = MarkdownIt("commonmark").enable("table")
_WITHOUT_HTML = MarkdownIt("commonmark", {"html": False}).disable("inline")
_CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`).{1,1000}?(?<!`)(?P=ticks)(?!`)"
_MARKUP = r"<(?=[A-Za-z/!?])|!(?=\[)"
_TO_ESCAPE = re.compile(rf"\\.|{_CODE_SPAN}|(?P<markup>{_MARKUP})")
_ESCAPED = re.compile(rf"\\(?P<markup>{_MARKUP})|\\.|{_CODE_SPAN}")
_VERBATIM = re.compile(r"(`{3,})verbatim\n(.*)\n\1", re.DOTALL)
_HEADING = re.compile(rf"#+ +({'|'.join(KINDS)}):?\s*", re.IGNORECASE | re.ASCII)
_NOTE = re.compile(r"\*((?:\\.|[^\\*])+)\*\s*")


def write(chats: Iterable[Chat]) -> Iterator[str]:
    for kind, text, note in (section for chat in chats for section in sections_of(chat)):
        if kind == "title":
            is_speaker = _HEADING.fullmatch(f"# {text}")
            yield f"# {_literal(text)}{' #' if is_speaker else ''}\n\n"
        else:
            body = _quoted(re.sub(r"\r\n?", "\n", text), verbatim=kind == "file")
            yield f"## {kind.title()}\n\n" + (f"*{_literal(note)}*\n\n" if note else "") + f"{body}\n\n"


def read(file: TextIO) -> Iterator[Section]:
    kind = ""
    note = ""
    body = Body("> ")
    is_empty = True
    for line in lines_of(file):
        if (heading := _HEADING.fullmatch(line)) or (line.startswith("# ") and not (kind and body.is_typed)):
            if kind or not is_empty:
                yield Section(kind, _unquoted(body.text), note)
            kind = heading[1].lower() if heading else ""
            note = ""
            body = Body("> ")
            is_empty = True
            if not heading:
                yield Section("title", _unescaped(line[2:].strip().removesuffix(" #")))
        elif (
            is_empty and not note and (found := _NOTE.fullmatch(line)) and is_note(kind, _unescaped(found[1]))
        ):
            note = _unescaped(found[1])
        else:
            body.add(line if line.strip() else "")
            is_empty &= not line.strip()
    if kind or not is_empty:
        yield Section(kind, _unquoted(body.text), note)


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#&~|$]", r"\\\g<0>", text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\([^\w\s]|_)", r"\1", text)


def _quoted(text: str, verbatim: bool) -> str:
    """HTML and images become text. Where that is not certain or reversible, a fence holds it all."""
    escaped = _outside_code(text, _TO_ESCAPE, lambda markup: f"\\{markup}")
    if verbatim or _unquoted(escaped) != text or _has_active_markup(_quote(escaped)):
        escaped = f"{fence_for(text)}verbatim\n{text}\n{fence_for(text)}"
    return _quote(escaped)


def _unquoted(text: str) -> str:
    fenced = _VERBATIM.fullmatch(text)
    return fenced[2] if fenced else _outside_code(text, _ESCAPED, str)


def _quote(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def _outside_code(text: str, pattern: re.Pattern[str], change: Callable[[str], str]) -> str:
    if not re.search(_MARKUP, text):
        return text
    blocks = (block for block in _WITHOUT_HTML.parse(text) if block.type in ("fence", "code_block"))
    code = {number for block in blocks if block.map for number in range(*block.map)}
    return "\n".join(
        line
        if number in code
        else pattern.sub(lambda found: change(found["markup"]) if found["markup"] else found[0], line)
        for number, line in enumerate(text.split("\n"))
    )


def _has_active_markup(markdown: str) -> bool:
    if not re.search(_MARKUP, markdown):
        return False
    tokens = [token for block in _PARSER.parse(markdown) for token in (block, *(block.children or ()))]
    return any(token.type in ("html_block", "html_inline", "image") for token in tokens)
