"""Puts a message in a Markdown quote in which no HTML runs and no image loads, and takes it out again."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt

from backend.chat.parts import fence_for

MARGIN = "> "

_PARSER = MarkdownIt("commonmark").enable("table")
_BLOCK_PARSER = MarkdownIt("commonmark", {"html": False}).disable("inline")

# The character that begins a tag or an image.
_MARKUP = r"<(?=[A-Za-z/!?])|!(?=\[)"
_CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`).{1,1000}?(?<!`)(?P=ticks)(?!`)"
# These two also match backslash escapes and code spans, but only in order to pass over them.
_UNESCAPED_MARKUP = re.compile(rf"\\.|{_CODE_SPAN}|(?P<markup>{_MARKUP})")
_ESCAPED_MARKUP = re.compile(rf"\\(?P<markup>{_MARKUP})|\\.|{_CODE_SPAN}")
_VERBATIM = re.compile(r"(?P<fence>`{3,})(?:json )?verbatim\n(?P<text>.*)\n(?P=fence)", re.DOTALL)


def quoted(text: str) -> str:
    """Keeps the text's own Markdown, with HTML and images escaped.

    Where escaping would miss some, or could not be undone exactly, a code fence holds the whole text instead.
    """
    escaped = _change_markup(text, _UNESCAPED_MARKUP, lambda markup: f"\\{markup}")
    quote = _with_margin(escaped)
    if original_of(escaped) != text or _has_active_markup(quote):
        return quoted_verbatim(text)
    return quote


def quoted_verbatim(text: str, is_json: bool = False) -> str:
    """The word "verbatim" tells our fence from one that the message has itself."""
    fence = fence_for(text)
    language = "json " if is_json else ""
    return _with_margin(f"{fence}{language}verbatim\n{text}\n{fence}")


def original_of(text: str) -> str:
    """Undoes either of the two above, given a quote's lines without their margin."""
    fenced = _VERBATIM.fullmatch(text)
    if fenced:
        return fenced["text"]
    return _change_markup(text, _ESCAPED_MARKUP, lambda markup: markup)


def _with_margin(text: str) -> str:
    return "\n".join(MARGIN + line if line else MARGIN.rstrip() for line in text.split("\n"))


def _change_markup(text: str, pattern: re.Pattern[str], change: Callable[[str], str]) -> str:
    """Changes what the pattern's group `markup` matches, except in code."""
    if not re.search(_MARKUP, text):
        return text

    def replacement(found: re.Match[str]) -> str:
        return change(found["markup"]) if found["markup"] else found[0]

    code_lines = _lines_of_code_blocks(text)
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if number not in code_lines:
            lines[number] = pattern.sub(replacement, line)
    return "\n".join(lines)


def _lines_of_code_blocks(text: str) -> set[int]:
    numbers: set[int] = set()
    for block in _BLOCK_PARSER.parse(text):
        if block.type in ("fence", "code_block") and block.map:
            first, end = block.map
            numbers.update(range(first, end))
    return numbers


def _has_active_markup(markdown: str) -> bool:
    if not re.search(_MARKUP, markdown):
        return False
    for block in _PARSER.parse(markdown):
        tokens = [block, *(block.children or ())]
        if any(token.type in ("html_block", "html_inline", "image") for token in tokens):
            return True
    return False
