"""Writes Markdown blocks at the end of a document."""

from dataclasses import dataclass, replace

from markdown_it.tree import SyntaxTreeNode
from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
    QTextFrameFormat,
    QTextOption,
    QTextTableCellFormat,
    QTextTableFormat,
)

from gui.rendering.code import highlight
from gui.rendering.inline import LINE_BREAK, monospaced, write_inline
from gui.theme import Colors

# Block properties for what the view paints behind the text.
IS_CODE = QTextFormat.Property.UserProperty + 1
QUOTE_BAR_AT = QTextFormat.Property.UserProperty + 2
IS_RULE = QTextFormat.Property.UserProperty + 3
CODE_PADDING = 12
_GAP, _TIGHT_GAP, _QUOTE_INDENT = 12, 4, 16
_HEADING_SCALE = {"h1": 1.4, "h2": 1.25, "h3": 1.1}
_ALIGNMENTS = {
    "text-align:right": Qt.AlignmentFlag.AlignRight,
    "text-align:center": Qt.AlignmentFlag.AlignHCenter,
}


@dataclass(frozen=True)
class _Place:
    style: QTextCharFormat
    indent: float = 0
    gap: float = _GAP
    quote_bar: float | None = None


class BlockWriter:
    def __init__(self, cursor: QTextCursor, colors: Colors, block_is_unused: bool) -> None:
        # A new document has one empty block, and so has the place after a table.
        self.block_is_unused = block_is_unused
        self._cursor, self._colors = cursor, colors
        self._font = cursor.document().defaultFont()
        self._marker: tuple[str, float] | None = None

    def write(self, node: SyntaxTreeNode) -> None:
        style = QTextCharFormat()
        style.setFontPointSize(self._font.pointSizeF())
        self._block(node, _Place(style))

    def _block(self, node: SyntaxTreeNode, place: _Place) -> None:
        match node.type:
            case "paragraph":
                self._begin(place)
                write_inline(self._cursor, node, place.style, self._colors)
            case "heading":
                style = QTextCharFormat(place.style)
                style.setFontWeight(QFont.Weight.DemiBold)
                style.setFontPointSize(style.fontPointSize() * _HEADING_SCALE.get(node.tag, 1))
                self._begin(replace(place, gap=place.gap + _TIGHT_GAP))
                write_inline(self._cursor, node, style, self._colors)
            case "fence" | "code_block":
                self._code(node, place)
            case "bullet_list" | "ordered_list":
                self._list(node, place)
            case "blockquote":
                style = QTextCharFormat(place.style)
                style.setForeground(QColor(self._colors.muted))
                for child in node.children:
                    self._block(child, _Place(style, place.indent + _QUOTE_INDENT, _GAP, place.indent))
            case "table":
                self._table(node, place)
            case "hr":
                layout = QTextBlockFormat()
                layout.setProperty(IS_RULE, True)
                self._begin(place, layout)
                self._cursor.insertText(" ", place.style)  # Qt gives an empty block after a table no room

    def _begin(self, place: _Place, layout: QTextBlockFormat | None = None) -> None:
        layout = layout or QTextBlockFormat()
        is_first = self.block_is_unused and self._cursor.atStart()
        layout.setTopMargin(0 if is_first else layout.topMargin() + place.gap)
        layout.setLeftMargin(layout.leftMargin() + place.indent)
        layout.setLineHeight(_TIGHT_GAP, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
        if place.quote_bar is not None:
            layout.setProperty(QUOTE_BAR_AT, float(place.quote_bar))
        marker, self._marker = self._marker, None
        if marker:
            layout.setTextIndent(-marker[1])
            layout.setTabPositions([QTextOption.Tab(marker[1], QTextOption.TabType.LeftTab)])
        if not self.block_is_unused:
            self._cursor.insertBlock()
        self._cursor.setBlockFormat(layout)
        self._cursor.setBlockCharFormat(place.style)
        self.block_is_unused = False
        if marker:
            self._cursor.insertText(f"{marker[0]}\t", place.style)

    def _place_marker(self, place: _Place) -> None:
        """Gives a list item's marker a line of its own, where the item does not start with text."""
        if self._marker:
            self._begin(place)

    def _list(self, node: SyntaxTreeNode, place: _Place) -> None:
        self._place_marker(place)
        first = int(node.attrs.get("start", 1))
        markers = [
            f"{first + n}." if node.type == "ordered_list" else " •" for n in range(len(node.children))
        ]
        width = max(24.0, QFontMetricsF(self._font).horizontalAdvance("0" * len(markers[-1])) + 8)
        inside = replace(place, indent=place.indent + width, gap=_TIGHT_GAP)
        for number, (item, marker) in enumerate(zip(node.children, markers, strict=True)):
            self._marker = (marker, width)
            for index, child in enumerate(item.children):
                self._block(child, inside if number or index else replace(inside, gap=min(place.gap, 8)))
            self._place_marker(inside)

    def _code(self, node: SyntaxTreeNode, place: _Place) -> None:
        self._place_marker(place)
        if self.block_is_unused and self._cursor.atStart():
            self._begin_spacer()
        layout = QTextBlockFormat()
        layout.setProperty(IS_CODE, True)
        layout.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
        layout.setLeftMargin(CODE_PADDING)
        layout.setRightMargin(CODE_PADDING)
        layout.setTopMargin(CODE_PADDING)
        # Qt collapses neighbouring margins, so this one holds the next block's gap too.
        layout.setBottomMargin(CODE_PADDING + _GAP)
        style = monospaced(place.style)
        self._begin(replace(place, style=style), layout)
        language = next(iter(node.info.lower().split()), "")
        for text, color in highlight(node.content.removesuffix("\n"), language):
            style.setForeground(QColor(getattr(self._colors, color)))
            self._cursor.insertText(text.replace("\n", LINE_BREAK), style)

    def _begin_spacer(self) -> None:
        """Qt ignores the top margin of a document's first block, and code needs its padding."""
        layout = QTextBlockFormat()
        layout.setLineHeight(0, QTextBlockFormat.LineHeightTypes.FixedHeight.value)
        self._cursor.setBlockFormat(layout)
        self.block_is_unused = False

    def _table(self, node: SyntaxTreeNode, place: _Place) -> None:
        self._place_marker(place)
        rows = [row.children for section in node.children for row in section.children]
        layout = QTextTableFormat()
        layout.setBorder(0)
        layout.setBorderCollapse(True)
        layout.setCellSpacing(0)
        layout.setCellPadding(8)
        layout.setTopMargin(_TIGHT_GAP)
        layout.setLeftMargin(place.indent)
        table = self._cursor.insertTable(len(rows), len(rows[0]), layout)
        ruled = QTextTableCellFormat()
        ruled.setBottomBorder(1)
        ruled.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        ruled.setBottomBorderBrush(QColor(self._colors.border_strong))
        ruled.setRightPadding(16)
        header = QTextCharFormat(place.style)
        header.setFontWeight(QFont.Weight.DemiBold)
        for row, cells in enumerate(rows):
            for column, content in enumerate(cells):
                cell = table.cellAt(row, column)
                cell.setFormat(ruled)
                aligned = QTextBlockFormat()
                aligned.setAlignment(
                    _ALIGNMENTS.get(str(content.attrs.get("style")), Qt.AlignmentFlag.AlignLeft)
                )
                cursor = cell.firstCursorPosition()
                cursor.setBlockFormat(aligned)
                write_inline(cursor, content, place.style if row else header, self._colors)
        self._cursor.movePosition(QTextCursor.MoveOperation.End)
        self._cursor.setBlockFormat(QTextBlockFormat())
        self.block_is_unused = True
