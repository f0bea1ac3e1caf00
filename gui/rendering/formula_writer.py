"""Puts a formula in a document: as a picture, or as its source while there is none."""

from markdown_it.tree import SyntaxTreeNode
from PySide6.QtCore import QUrl
from PySide6.QtGui import (
    QFont,
    QFontInfo,
    QFontMetricsF,
    QGuiApplication,
    QImage,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
    QTextLength,
)

from gui.rendering.background import background
from gui.rendering.formulas import Formula, draw
from gui.rendering.long_lines import in_one_block
from gui.rendering.properties import FORMULA_SOURCE

_MOST_FORMULAS = 1000  # in one message; each picture takes time and memory
_FONT_SCALE = 1.1  # of a formula, against the text around it


class FormulaWriter:
    def __init__(self, color: str, count: int) -> None:
        self._color = color
        self.count = count  # how many formulas the document has had so far
        self.awaits_picture = False  # a formula was written as its source only because it is not drawn yet

    def write(self, cursor: QTextCursor, node: SyntaxTreeNode, style: QTextCharFormat) -> None:
        self.count += 1
        if self.count > _MOST_FORMULAS:
            _insert_source(cursor, node, style)
            return

        formula = self._formula_for(node, cursor.document().defaultFont(), style)
        picture = background().result(draw, formula)
        if picture is None:
            self.awaits_picture = True
            _insert_source(cursor, node, style)
        elif picture.isNull():
            _insert_source(cursor, node, style)
        else:
            _insert_picture(cursor, node, style, picture, name=f"formula:{hash(formula):x}")

    def _formula_for(self, node: SyntaxTreeNode, document_font: QFont, style: QTextCharFormat) -> Formula:
        font = QFont(document_font)
        font.setPointSizeF(style.fontPointSize())
        return Formula(
            source=node.content,
            is_display=node.info.startswith("display"),
            font_pixels=_FONT_SCALE * QFontInfo(font).pixelSize(),
            x_height=QFontMetricsF(font).xHeight(),
            color=self._color,
            pixel_ratio=max(screen.devicePixelRatio() for screen in QGuiApplication.screens()),
        )


def _insert_source(cursor: QTextCursor, node: SyntaxTreeNode, style: QTextCharFormat) -> None:
    cursor.insertText(in_one_block(node.markup), style)


def _insert_picture(
    cursor: QTextCursor, node: SyntaxTreeNode, style: QTextCharFormat, picture: QImage, name: str
) -> None:
    cursor.document().addResource(QTextDocument.ResourceType.ImageResource.value, QUrl(name), picture)

    image_format = QTextImageFormat()
    image_format.setName(name)
    image_format.setWidth(picture.deviceIndependentSize().width())
    image_format.setMaximumWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
    image_format.setFontPointSize(style.fontPointSize())
    image_format.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
    image_format.setProperty(FORMULA_SOURCE, node.markup)
    cursor.insertImage(image_format)
