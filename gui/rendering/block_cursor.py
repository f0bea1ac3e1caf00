"""Starts each block of a document with the margins and the list marker that its place calls for."""

from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextBlockFormat, QTextCharFormat, QTextCursor, QTextOption

from gui.rendering.properties import CODE_PADDING, IS_CODE, IS_RULE, QUOTE_BAR_AT

# In pixels, above a block.
GAP = 12
MEDIUM_GAP = 8
TIGHT_GAP = 4

_LINE_DISTANCE = 4
_PAINTED_BY_THE_VIEW = (IS_CODE, IS_RULE, QUOTE_BAR_AT)


@dataclass(frozen=True)
class Place:
    """What a block inherits from the lists and quotes around it."""

    style: QTextCharFormat
    indent: float = 0
    gap: float = GAP
    quote_bar_at: float | None = None
    is_right_to_left: bool = False


class ListMarker(NamedTuple):
    text: str
    width: float  # by which it hangs out of its item


class BlockCursor:
    """A cursor at the end of a document."""

    def __init__(self, text_cursor: QTextCursor, block_is_unused: bool) -> None:
        self.text_cursor = text_cursor
        # The last block is empty and holds nothing of the reply: in a new document, and after a table.
        self.block_is_unused = block_is_unused
        self.pending_marker: ListMarker | None = None  # the next block starts with it
        self.needs_painting = False  # it began a code card, a rule or a quote, which the view has to paint

    def begin_block(self, place: Place, block_format: QTextBlockFormat | None = None) -> None:
        """`block_format` has what is special about the block. The rest is added to it."""
        if block_format is None:
            block_format = QTextBlockFormat()
        is_first = self.block_is_unused and self.text_cursor.atStart()
        marker = self.pending_marker
        self.pending_marker = None

        block_format.setTopMargin(0 if is_first else self.margin_for(place.gap))
        _indent(block_format, place)
        if not block_format.lineHeight():
            block_format.setLineHeight(
                _LINE_DISTANCE, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value
            )
        if place.quote_bar_at is not None:
            block_format.setProperty(QUOTE_BAR_AT, float(place.quote_bar_at))
        if marker:
            _make_room_for_marker(block_format, marker, place)
        self.needs_painting |= any(map(block_format.hasProperty, _PAINTED_BY_THE_VIEW))

        # The unused block after a table stays empty, because Qt would ignore its margin.
        if not is_first:
            self.text_cursor.insertBlock()
        self.text_cursor.setBlockFormat(block_format)
        self.text_cursor.setBlockCharFormat(place.style)
        self.block_is_unused = False
        if marker:
            self.text_cursor.insertText(f"{marker.text}\t", place.style)

    def flush_marker(self, place: Place) -> None:
        """Gives a pending marker a line of its own, for an item that does not start with text."""
        if self.pending_marker:
            self.begin_block(place)

    def margin_for(self, gap: float) -> float:
        """The top margin that leaves this gap. A code card is painted a little beyond its last line."""
        if gap and self.text_cursor.blockFormat().hasProperty(IS_CODE):
            return gap + CODE_PADDING
        return gap

    def move_past_table(self) -> None:
        self.text_cursor.movePosition(QTextCursor.MoveOperation.End)
        self.text_cursor.setBlockFormat(QTextBlockFormat())
        self.block_is_unused = True


def _indent(block_format: QTextBlockFormat, place: Place) -> None:
    if place.is_right_to_left and not block_format.hasProperty(IS_CODE):
        block_format.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        block_format.setRightMargin(place.indent)
        return

    if place.indent:  # the marker hangs on the left, whichever way the text after it reads
        block_format.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
    block_format.setLeftMargin(block_format.leftMargin() + place.indent)


def _make_room_for_marker(block_format: QTextBlockFormat, marker: ListMarker, place: Place) -> None:
    """The first line starts early by the marker's width, and a tab leads from the marker to the text."""
    # Qt mirrors a tab's kind in right-to-left text.
    kind = QTextOption.TabType.RightTab if place.is_right_to_left else QTextOption.TabType.LeftTab
    block_format.setTextIndent(-marker.width)
    block_format.setTabPositions([QTextOption.Tab(marker.width, kind)])
