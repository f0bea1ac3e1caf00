"""Writes Markdown blocks at the end of a document."""

from dataclasses import dataclass, replace
from unicodedata import bidirectional

from markdown_it.tree import SyntaxTreeNode
from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextFrameFormat,
    QTextLength,
    QTextOption,
    QTextTableCellFormat,
    QTextTableFormat,
)

from gui.rendering.inline import InlineWriter, in_one_block, monospaced
from gui.rendering.pieces import Piece, is_resumed, whole_piece
from gui.rendering.properties import (
    CODE_HEADER,
    CODE_LANGUAGE,
    CODE_PADDING,
    IS_CODE,
    IS_RULE,
    QUOTE_BAR_AT,
)
from gui.rendering.tables import TableRoom
from gui.theme import Colors

_GAP = 12
_TIGHT_GAP = 4
_QUOTE_INDENT = 16
_WIDEST_INDENT = 240  # or deep nesting would leave no room for the text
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
    from_right: bool = False


def _reads_from_right(node: SyntaxTreeNode) -> bool:
    text = next((part.content for part in node.walk() if part.type == "inline"), "")
    return next((kind for kind in map(bidirectional, text[:200]) if kind in ("L", "R", "AL")), "L") != "L"


class BlockWriter:
    def __init__(
        self,
        cursor: QTextCursor,
        colors: Colors,
        block_is_unused: bool,
        code_headers: list[int],
        room: TableRoom,
        formulas: int,
    ) -> None:
        # A new document has one empty block, and so has the place after a table.
        self.block_is_unused = block_is_unused
        self._cursor = cursor
        self._colors = colors
        self._room = room
        self.inline = InlineWriter(colors, formulas)
        self._code_headers = code_headers
        self._font = cursor.document().defaultFont()
        self._marker: tuple[str, float] | None = None
        self.needs_painting = False  # it wrote a code card, a rule or a quote, which the view has to paint

    def write(self, piece: Piece) -> None:
        self._piece(piece, self._outermost())

    def write_plain(self, text: str) -> None:
        place = self._outermost()
        self._begin(place)
        self._cursor.insertText(in_one_block(text), place.style)

    def _outermost(self) -> _Place:
        style = QTextCharFormat()
        style.setFontPointSize(self._font.pointSizeF())
        return _Place(style)

    def _block(self, node: SyntaxTreeNode, place: _Place) -> None:
        self._piece(whole_piece(node, self._room), place)

    def _piece(self, piece: Piece, place: _Place) -> None:
        node = piece.node
        text_place = replace(place, gap=0) if piece.continues else place
        match node.type:
            case "paragraph":
                self._begin(text_place)
                self.inline.write(self._cursor, node, place.style)
            case "verbatim":
                self._begin(text_place)
                self._cursor.insertText(in_one_block(node.content), monospaced(place.style))
            case "display_formula":
                self._place_marker(place)
                centred = QTextBlockFormat()
                centred.setAlignment(Qt.AlignmentFlag.AlignHCenter)
                self._begin(text_place, centred)
                self.inline.write(self._cursor, node, place.style)
            case "heading":
                style = QTextCharFormat(place.style)
                style.setFontWeight(QFont.Weight.DemiBold)
                style.setFontPointSize(style.fontPointSize() * _HEADING_SCALE.get(node.tag, 1))
                self._begin(text_place if piece.continues else replace(place, gap=place.gap + _TIGHT_GAP))
                self.inline.write(self._cursor, node, style)
            case "fence" | "code_block":
                self._code(piece, place)
            case "bullet_list" | "ordered_list":
                self._list(piece, place)
            case "blockquote":
                style = QTextCharFormat(place.style)
                style.setForeground(QColor(self._colors.muted))
                indent = min(place.indent + _QUOTE_INDENT, _WIDEST_INDENT)
                inside = _Place(style, indent, _GAP, indent - _QUOTE_INDENT, _reads_from_right(node))
                for child in node.children:
                    self._block(child, inside)
            case "table":
                self._table(piece, place)
            case "hr":
                layout = QTextBlockFormat()
                layout.setProperty(IS_RULE, True)
                self._begin(place, layout)

    def _begin(self, place: _Place, layout: QTextBlockFormat | None = None) -> None:
        layout = layout or QTextBlockFormat()
        is_first = self.block_is_unused and self._cursor.atStart()
        leaves_card = self._cursor.blockFormat().hasProperty(IS_CODE) and place.gap
        layout.setTopMargin(0 if is_first else place.gap + (CODE_PADDING if leaves_card else 0))
        if place.from_right and not layout.hasProperty(IS_CODE):
            layout.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
            layout.setRightMargin(place.indent)
        else:
            if place.indent:  # the marker hangs on the left, whichever way the text after it reads
                layout.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            layout.setLeftMargin(layout.leftMargin() + place.indent)
        if not layout.lineHeight():
            layout.setLineHeight(_TIGHT_GAP, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
        if place.quote_bar is not None:
            layout.setProperty(QUOTE_BAR_AT, float(place.quote_bar))
        self.needs_painting |= any(map(layout.hasProperty, (IS_CODE, IS_RULE, QUOTE_BAR_AT)))
        marker = self._marker
        self._marker = None
        if marker:
            layout.setTextIndent(-marker[1])
            # Qt mirrors a tab's kind in right-to-left text.
            kind = QTextOption.TabType.RightTab if place.from_right else QTextOption.TabType.LeftTab
            layout.setTabPositions([QTextOption.Tab(marker[1], kind)])
        if not is_first:  # Qt ignores the margin of the block that follows a table, so that one stays empty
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

    def _list(self, piece: Piece, place: _Place) -> None:
        self._place_marker(place)
        metrics = QFontMetricsF(self._font)
        for item in piece.parts:
            marker = f"{item.meta['number']}{item.markup}" if "number" in item.meta else " •"
            width = metrics.horizontalAdvance("0" * max(2, len(marker) - 1) + ". ") + 2
            indent = min(place.indent + width, _WIDEST_INDENT)
            inside = replace(place, indent=indent, gap=_TIGHT_GAP, from_right=_reads_from_right(item))
            self._marker = None if is_resumed(item) else (marker, width)
            opens = item is piece.parts[0] and not piece.continues
            for index, child in enumerate(item.children):
                self._block(child, replace(inside, gap=min(place.gap, 8)) if opens and not index else inside)
            self._place_marker(inside)

    def _code(self, piece: Piece, place: _Place) -> None:
        self._place_marker(place)
        self.inline.is_provisional |= piece.lacks_lexer
        layout = QTextBlockFormat()
        style = monospaced(place.style)
        layout.setProperty(IS_CODE, True)
        layout.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
        layout.setLeftMargin(CODE_PADDING)
        layout.setRightMargin(CODE_PADDING)
        if not piece.continues:
            header = QTextBlockFormat(layout)
            header.setProperty(CODE_LANGUAGE, piece.node.info)
            header.setLineHeight(CODE_HEADER, QTextBlockFormat.LineHeightTypes.MinimumHeight.value)
            self._begin(replace(place, style=style, gap=max(8, place.gap)), header)
            self._code_headers.append(self._cursor.position())
        if piece.node.content:
            self._begin(replace(place, style=style, gap=0), layout)
        for text, color in piece.code:
            style.setForeground(QColor(getattr(self._colors, color)))
            self._cursor.insertText(in_one_block(text), style)

    def _table(self, piece: Piece, place: _Place) -> None:
        self._place_marker(place)
        names, *rows = (row.children for row in piece.parts)
        columns = piece.carry.columns
        is_last_of_row: list[bool] = []
        if columns.is_stacked:
            is_last_of_row = [cell is row[-1] for row in rows for cell in row]
            rows = [[name, cell] for row in rows for name, cell in zip(names, row, strict=False)]
        elif not piece.continues:
            rows.insert(0, names)
        if not rows:
            return
        after_code = CODE_PADDING if self._cursor.blockFormat().hasProperty(IS_CODE) else 0
        layout = QTextTableFormat()
        layout.setBorder(0)
        layout.setBorderCollapse(True)
        layout.setCellSpacing(0)
        layout.setCellPadding(8)
        layout.setTopMargin(0 if piece.continues else _TIGHT_GAP + after_code)
        layout.setColumnWidthConstraints(
            [QTextLength(QTextLength.Type.PercentageLength, w) for w in columns.widths]
        )
        layout.setLeftMargin(place.indent)
        table = self._cursor.insertTable(len(rows), 2 if columns.is_stacked else len(names), layout)
        ruled = QTextTableCellFormat()
        ruled.setBottomBorder(1)
        ruled.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        ruled.setBottomBorderBrush(QColor(self._colors.border_strong))
        ruled.setRightPadding(4 if columns.widths else 16)
        unruled = QTextTableCellFormat()
        unruled.setBottomPadding(0)
        header = QTextCharFormat(place.style)
        header.setFontWeight(QFont.Weight.DemiBold)
        for row, cells in enumerate(rows):
            for column in range(table.columns()):
                cell = table.cellAt(row, column)
                cell.setFormat(unruled if columns.is_stacked and not is_last_of_row[row] else ruled)
                if column >= len(cells):
                    continue
                content = cells[column]
                cursor = cell.firstCursorPosition()
                if not columns.is_stacked and (side := _ALIGNMENTS.get(str(content.attrs.get("style")))):
                    aligned = QTextBlockFormat()
                    aligned.setAlignment(side)
                    cursor.setBlockFormat(aligned)
                self.inline.write(cursor, content, header if content.tag == "th" else place.style)
        self._cursor.movePosition(QTextCursor.MoveOperation.End)
        self._cursor.setBlockFormat(QTextBlockFormat())
        self.block_is_unused = True
