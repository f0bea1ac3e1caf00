"""The parser, in the steps that turn text into markdown-it's tokens.

Beside the usual tokens there are `formula` within a block, and the blocks `display_formula` and `verbatim`.
"""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, heading
from markdown_it.token import Token

from backend.files import normalize_line_ends
from backend.markdown import containers, emphasis, fences, inline, tables, verbatim
from backend.markdown.lines import line_text

_DEEPEST_STYLE = 8  # emphasis within emphasis
_LONGEST_FENCE_INFO = 60  # anything longer after the marks is code, not the name of a language
# A line that could be the start of a block that never came.
_ONLY_MARKS = re.compile(r"(?:[-+*_>#\s]|\d{1,9}[.)])++|\s*(?:```|~~~).*")

_log = logging.getLogger(__name__)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _heading(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A heading without a title would show nothing, so its marks stay text."""
    return bool(line_text(state, first).strip("# \t")) and heading(state, first, end, silent)


def _make_parser() -> MarkdownIt:
    # Without references and underlined headings, a block never depends on a much later line.
    # Without entities, "&lt;" stays as written.
    parser = _Parser("js-default").disable(["image", "reference", "entity", "lheading"])

    # A rule's "alt" names the blocks that it can end without a blank line.
    blocks = parser.block.ruler
    blocks.at("table", tables.table, {"alt": ["paragraph"]})
    blocks.at("fence", fences.fence, {"alt": ["paragraph", "blockquote", "list"]})
    blocks.at("blockquote", containers.quote, {"alt": ["paragraph", "blockquote", "list"]})
    blocks.at("list", containers.lenient_list, {"alt": ["paragraph", "blockquote"]})
    blocks.at("heading", _heading, {"alt": ["paragraph", "blockquote"]})
    blocks.before("table", "display_formula", verbatim.display_formula, {"alt": ["paragraph", "list"]})
    blocks.before("paragraph", "bare_json", verbatim.bare_json, {"alt": ["paragraph"]})

    spans = parser.inline.ruler
    spans.at("text", inline.plain_text)
    spans.at("newline", inline.indented_line)
    spans.at("link", inline.web_link)
    spans.before("escape", "windows_path", inline.windows_path)
    spans.before("escape", "formula", inline.formula)
    spans.before("strikethrough", "not_a_mark", emphasis.not_a_mark)
    spans.before("emphasis", "asterisks", emphasis.asterisks)
    spans.before("autolink", "line_break_tag", inline.line_break_tag)
    return parser


_PARSER = _make_parser()


def parse(markdown: str) -> list[Token]:
    """Never fails: at worst it gives one block of plain text."""
    try:
        tokens = block_tokens(normalize_line_ends(markdown))
        number_items(tokens, {})
        for token in tokens:
            if token.type == "inline":
                token.children = spans_of(token)
    except Exception:
        _log.exception("A message could not be read as Markdown")
        return [Token("verbatim", "pre", 0, content=markdown, block=True)]
    return tokens


def block_tokens(markdown: str, is_whole: bool = True) -> list[Token]:
    r"""The blocks, with their text not parsed yet; `spans_of` does that.

    Lines must end in "\n". `is_whole` is false if more text follows.
    """
    tokens = _blocks(markdown)
    if is_whole:
        tokens = _with_last_marks_as_text(tokens, markdown)
    for token in tokens:
        if token.type == "fence" and len(token.info) > _LONGEST_FENCE_INFO:
            token.content = f"{token.info}\n{token.content}"
            token.info = ""
            token.meta["first_line"] -= 1
    return tokens


def _with_last_marks_as_text(tokens: list[Token], markdown: str) -> list[Token]:
    """A reply that was cut just after a mark such as "-" would end in an empty bullet, or in nothing."""
    earlier, line_break, last_line = markdown.rstrip().rpartition("\n")
    if not _ONLY_MARKS.fullmatch(last_line):
        return tokens
    line = earlier.count("\n") + len(line_break)
    if any(_shows(token, line) for token in tokens):
        return tokens
    return _blocks(f"{earlier}\n") + _plain_paragraph(last_line, line)


def _blocks(markdown: str) -> list[Token]:
    tokens: list[Token] = []
    _PARSER.block.parse(markdown.replace("\0", "\ufffd"), _PARSER, {}, tokens)
    return tokens


def _shows(token: Token, line: int) -> bool:
    """Whether the token draws that line, so that the line's marks are not lost."""
    if token.nesting or not token.map or line not in range(*token.map):
        return False
    if token.type == "fence":
        return line > token.map[0]
    if token.type == "hr":
        return token.markup[0] == "-"  # "***" and "___" could have been the start of emphasis
    return True


def _plain_paragraph(text: str, line: int) -> list[Token]:
    return [
        Token("paragraph_open", "p", 1, map=[line, line + 1], block=True),
        Token("inline", "", 0, map=[line, line + 1], content=text, meta={"is_plain": True}),
        Token("paragraph_close", "p", -1, block=True),
    ]


@dataclass
class _LastNumber:
    """The number of a list's latest item, as the model wrote it and as it is shown."""

    written: int = 0
    shown: int = 0


def number_items(tokens: list[Token], known: Mapping[int, int]) -> None:
    """Gives each numbered item its `number`: as written, but a list that goes "1.", "1." counts on.

    `known` has the numbers of items that were counted before, by their line.
    """
    open_lists: list[_LastNumber] = []
    for token in tokens:
        if token.type == "ordered_list_open":
            open_lists.append(_LastNumber())
        elif token.type == "ordered_list_close":
            open_lists.pop()
        elif token.type == "list_item_open" and token.info and token.map:
            last = open_lists[-1]
            written = int(token.info)
            counts_on = last.shown != last.written or written == last.written == 1
            number = last.shown + 1 if counts_on else written
            last.written = written
            last.shown = known.get(token.map[0], number)
            token.meta["number"] = last.shown


def spans_of(block: Token) -> list[Token]:
    """What an `inline` or a `display_formula` holds."""
    as_written = [Token("text", "", 0, content=block.content)]
    is_open_formula = block.type == "display_formula" and not inline.FORMULA.match(block.content)
    if is_open_formula or block.meta.get("is_plain"):
        return as_written

    environment = {"is_cell": block.meta.get("is_cell")}
    spans = _PARSER.parseInline(block.content, environment)[0].children or []
    depth = max(accumulate(span.nesting for span in spans), default=0)
    return as_written if depth > _DEEPEST_STYLE else spans
