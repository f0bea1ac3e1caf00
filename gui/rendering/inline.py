"""The text within one block."""

import re
from functools import cache

from markdown_it.tree import SyntaxTreeNode
from PySide6.QtCore import QUrl
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontInfo,
    QFontMetricsF,
    QGuiApplication,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
    QTextLength,
)

from backend.markdown import spans_of
from gui.rendering.background import background
from gui.rendering.formulas import Formula, draw
from gui.rendering.long_lines import with_piles_cut
from gui.rendering.properties import FORMULA_SOURCE, LINE_BREAK
from gui.theme import Colors

_MOST_FORMULAS = 1000  # in one message; each picture takes time and memory
_BARE_ADDRESS = re.compile(r"""(?<![^\s(])(?<!\]\()(https?://[^\s<>()"]*[^\s<>()".,;:!?'])""")


@cache
def _monospaced_families() -> list[str]:
    wanted = [family for family in ("Consolas", "Menlo") if QFontDatabase.hasFamily(family)]
    return [*wanted, QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()]


def monospaced(style: QTextCharFormat) -> QTextCharFormat:
    code = QTextCharFormat(style)
    code.setFontFamilies(_monospaced_families())
    code.setFontPointSize(style.fontPointSize() * 0.92)
    return code


def in_one_block(text: str) -> str:
    return with_piles_cut(text).replace("\n", LINE_BREAK)


def _with_boxes(text: SyntaxTreeNode) -> str:
    """A list of tasks starts its items with [ ] or [x]."""
    box = {"[ ] ": "☐ ", "[x] ": "☑ "}.get(text.content[:4].lower())
    return box + text.content[4:] if box and not text.previous_sibling else text.content


class InlineWriter:
    def __init__(self, colors: Colors, formulas: int) -> None:
        self._colors = colors
        self.formulas = formulas  # how many the document has had so far
        self.is_provisional = False

    def write(self, cursor: QTextCursor, parent: SyntaxTreeNode, style: QTextCharFormat) -> None:
        """A block's text is parsed only here, so that none is parsed that is not drawn."""
        if parent.token and parent.type in ("inline", "display_formula"):
            parent = SyntaxTreeNode(spans_of(parent.token))
        for node in parent.children:
            inner = QTextCharFormat(style)
            match node.type:
                case "softbreak" | "hardbreak":
                    cursor.insertText(LINE_BREAK + node.content, style)  # with the next line's indentation
                    continue
                case "formula":
                    self._formula(cursor, node, style)
                    continue
                case "text" if not style.isAnchor():
                    text = in_one_block(_with_boxes(node))
                    for place, part in enumerate(_BARE_ADDRESS.split(text)):
                        cursor.insertText(part, self._link(style, part) if place % 2 else style)
                    continue
                case "code_inline":
                    inner = monospaced(style)
                    inner.setBackground(QColor(self._colors.raised))
                case "strong":
                    inner.setFontWeight(QFont.Weight.DemiBold)
                case "em":
                    inner.setFontItalic(True)
                case "s":
                    inner.setFontStrikeOut(True)
                case "link":
                    inner = self._link(style, str(node.attrs["href"]))
            if node.type == "inline" or node.nester_tokens:
                self.write(cursor, node, inner)
            else:
                cursor.insertText(in_one_block(node.content), inner)

    def _link(self, style: QTextCharFormat, address: str) -> QTextCharFormat:
        link = QTextCharFormat(style)
        link.setAnchor(True)
        link.setAnchorHref(address)
        link.setForeground(QColor(self._colors.accent_text))
        link.setFontUnderline(True)
        return link

    def _formula(self, cursor: QTextCursor, node: SyntaxTreeNode, style: QTextCharFormat) -> None:
        self.formulas += 1
        if self.formulas > _MOST_FORMULAS:
            cursor.insertText(in_one_block(node.markup), style)
            return
        font = QFont(cursor.document().defaultFont())
        font.setPointSizeF(style.fontPointSize())
        ratio = max(screen.devicePixelRatio() for screen in QGuiApplication.screens())
        pixels = 1.1 * QFontInfo(font).pixelSize()
        is_display = node.info.startswith("display")
        formula = Formula(
            node.content, is_display, pixels, QFontMetricsF(font).xHeight(), self._colors.text, ratio
        )
        picture = background().result(draw, formula)
        self.is_provisional |= picture is None
        if picture is None or picture.isNull():
            cursor.insertText(in_one_block(node.markup), style)
            return
        name = f"formula:{hash(formula):x}"
        image = QTextImageFormat()
        cursor.document().addResource(QTextDocument.ResourceType.ImageResource.value, QUrl(name), picture)
        image.setName(name)
        image.setWidth(picture.deviceIndependentSize().width())
        image.setMaximumWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
        image.setFontPointSize(style.fontPointSize())
        image.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        image.setProperty(FORMULA_SOURCE, node.markup)
        cursor.insertImage(image)
