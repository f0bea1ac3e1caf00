"""The parser, and the text within one block."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from PySide6.QtGui import QColor, QFont, QFontDatabase, QTextCharFormat, QTextCursor

from gui.theme import Colors

LINE_BREAK = "\u2028"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


# Without references, a block never depends on a later one. Without entities, "&lt;" stays as written.
PARSER = _Parser("js-default").disable(["image", "reference", "entity"])
# Markdown would read 2*3*4 and __init__ as emphasis, and drop characters that matter.
_NOT_EMPHASIS = re.compile(r"(?<=[\da-zA-Z)])\*(?=[\da-zA-Z(])|(?<=\d)\*\*(?=\d)|__[a-z_]+__")


def _keep_as_text(state: StateInline, silent: bool) -> bool:
    found = _NOT_EMPHASIS.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return found is not None


PARSER.inline.ruler.before("emphasis", "keep_as_text", _keep_as_text)


def monospaced(style: QTextCharFormat) -> QTextCharFormat:
    code = QTextCharFormat(style)
    system = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    code.setFontFamilies(["Consolas", "Menlo", system])
    code.setFontPointSize(style.fontPointSize() * 0.92)
    return code


def write_inline(cursor: QTextCursor, parent: SyntaxTreeNode, style: QTextCharFormat, colors: Colors) -> None:
    for node in parent.children:
        inner = QTextCharFormat(style)
        match node.type:
            case "softbreak" | "hardbreak":
                cursor.insertText(LINE_BREAK, style)
                continue
            case "code_inline":
                inner = monospaced(style)
                inner.setBackground(QColor(colors.raised))
            case "strong":
                inner.setFontWeight(QFont.Weight.DemiBold)
            case "em":
                inner.setFontItalic(True)
            case "s":
                inner.setFontStrikeOut(True)
            case "link":
                inner.setAnchor(True)
                inner.setAnchorHref(str(node.attrs["href"]))
                inner.setForeground(QColor(colors.accent_text))
                inner.setFontUnderline(True)
        if node.children or node.nester_tokens:
            write_inline(cursor, node, inner, colors)
        else:
            cursor.insertText(node.content, inner)
