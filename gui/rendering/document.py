"""Keeps a document in step with Markdown that grows."""

import logging
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

from PySide6.QtGui import QTextBlockFormat, QTextCharFormat, QTextCursor, QTextDocument

from gui.rendering.blocks import BlockWriter
from gui.rendering.excerpts import Excerpt, Reopening, excerpt_end
from gui.rendering.long_lines import SOFT_MARK
from gui.rendering.pieces import Carry, Piece, pieces_of
from gui.rendering.tables import Columns, TableRoom
from gui.theme import Colors

# Until it has two lines, the last piece can join the one before it, as "2" does on becoming "2. item".
_TWO_LINES = re.compile(r"\S.*+\n\s*+\S.*+\n")
_WIDTH_STEP = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Settled:
    """Where the part that can no longer change ends."""

    offset: int = 0  # in the source
    position: int = 0  # in the document
    reopening: Reopening = field(default_factory=Reopening)
    carry: Carry = field(default_factory=Carry)
    block_format: QTextBlockFormat = field(default_factory=QTextBlockFormat)
    character_format: QTextCharFormat = field(default_factory=QTextCharFormat)
    block_is_unused: bool = True
    formulas: int = 0
    code_cards: int = 0


class MarkdownDocument:
    """Redraws only the last pieces, and draws a long text over several calls if asked to."""

    def __init__(self, document: QTextDocument, colors: Colors) -> None:
        self._document = document
        self._colors = colors
        self._cursor = QTextCursor(document)
        self._room = TableRoom(document.defaultFont(), 680)
        self._settled = _Settled()
        self._source = ""
        self._drawn_end = 0  # how much of the source the document shows
        self.code_headers: list[int] = []  # the position of each code card
        self.is_provisional = False  # a formula or a lexer is still on its way
        self.painted_end = -1  # no code card, rule or quote lies beyond this position
        document.setUndoRedoEnabled(False)

    @property
    def is_complete(self) -> bool:
        return self._drawn_end == len(self._source)

    def clear(self) -> None:
        self._document.clear()
        self._cursor = QTextCursor(self._document)
        self._settled = _Settled()
        self._drawn_end = 0
        self.code_headers.clear()
        self.is_provisional = False
        self.painted_end = -1

    def marks_to_parse_again(self) -> int:
        """For a new width. Without tables, Qt only wraps the text anew."""
        return sum(map(self._source.count, "*_~`[|$<")) if self._room.is_used else 0

    def set_width(self, width: int) -> bool:
        """Says whether it must be shown again, for its tables."""
        room = self._room
        width = width // _WIDTH_STEP * _WIDTH_STEP
        if is_stale := room.is_used and width != room.width:
            self._settled = _Settled()
        room.width = width
        return is_stale

    def show(self, markdown: str, seconds: float = math.inf) -> int:
        """Gives how many code cards are still where they were.

        It stops short after about `seconds`, or to wait for a formula or a lexer. Call it again to go on.
        """
        if "\r" in markdown:
            markdown = markdown.replace("\r\n", "\n").replace("\r", "\n")
        if not markdown.startswith(self._source):
            self.clear()
        self._source = markdown
        unmoved = self._settled.code_cards
        shown_before = self._drawn_end  # or text would vanish for a frame
        deadline = time.monotonic() + seconds
        while True:
            self._draw_excerpt(shown_before, seconds)
            is_late = self._drawn_end >= shown_before and time.monotonic() > deadline
            if self.is_complete or self.is_provisional or is_late:
                return unmoved

    def _draw_excerpt(self, least_end: int, seconds: float) -> None:
        start = self._settled
        end = excerpt_end(self._source, start.offset)
        self._cursor.beginEditBlock()  # one layout pass for the whole change
        try:
            self._draw_pieces(end, least_end, seconds)
        except Exception:
            _log.exception("Part of a reply could not be drawn, and is shown as plain text")
            self._settled = start
            self._draw_plain(end)
        finally:
            self._cursor.endEditBlock()

    def _draw_pieces(self, end: int, least_end: int, seconds: float) -> None:
        start = self._settled
        source = self._source[start.offset : end]
        is_last = end == len(self._source)
        started = time.monotonic()
        excerpt = Excerpt(source, start.reopening, is_last)
        # What is not written now is parsed again, so writing gets more time than parsing took.
        seconds = max(seconds, 2 * (time.monotonic() - started))
        pieces = _with_certainty(pieces_of(excerpt, start.carry, self._room), excerpt, source)
        first_two = list(islice(pieces, 2))
        if not is_last and not any(is_certain for _, is_certain in first_two):
            self._draw_up_to_cut(excerpt, source)
            return
        writer = self._rewind()
        deadline = time.monotonic() + seconds
        self._drawn_end = end
        for piece, is_certain in chain(first_two, pieces):
            if is_certain:
                offset = start.offset + excerpt.offset_of(piece.line)
                self._settle(writer, offset, excerpt.reopening_at(piece.line), piece.carry)
                # A short reply is drawn whole. Only a table can be much more work than its text suggests.
                can_wait = piece.node.type == "table" or not (is_last or self.is_provisional)
                if can_wait and offset >= least_end and time.monotonic() > deadline:
                    self._drawn_end = offset
                    break
            self._write(writer, piece)

    def _draw_up_to_cut(self, excerpt: Excerpt, source: str) -> None:
        """For a piece that is longer than an excerpt."""
        start = self._settled
        cut, reopening, is_in_line = excerpt.forced_cut()
        head = Excerpt(source[:cut] + SOFT_MARK * is_in_line, start.reopening, is_last=False)
        writer = self._rewind()
        columns = Columns()
        for piece in pieces_of(head, start.carry, self._room):
            self._write(writer, piece)
            columns = piece.carry.columns
        self._drawn_end = start.offset + cut
        self._settle(writer, self._drawn_end, reopening, Carry(columns=columns))

    def _draw_plain(self, end: int) -> None:
        text = self._source[self._settled.offset : end]
        writer = self._rewind()
        self._drawn_end = end
        if self.is_complete:
            writer.write_plain(text)
        else:
            writer.write_plain(text + SOFT_MARK * (self._source[end] != "\n"))
            self._settle(writer, end, Reopening(), Carry())

    def _rewind(self) -> BlockWriter:
        """Removes all that is not settled, and gives a writer that goes on from there."""
        start = self._settled
        cursor = self._cursor
        cursor.setPosition(start.position)
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        # Removing text can hand the last settled block the format of a removed one.
        cursor.setBlockFormat(start.block_format)
        cursor.setBlockCharFormat(start.character_format)
        del self.code_headers[start.code_cards :]
        self.is_provisional = False
        return BlockWriter(
            cursor, self._colors, start.block_is_unused, self.code_headers, self._room, start.formulas
        )

    def _write(self, writer: BlockWriter, piece: Piece) -> None:
        writer.write(piece)
        self.is_provisional = writer.inline.is_provisional
        if writer.needs_painting:
            self.painted_end = self._cursor.position()
            writer.needs_painting = False

    def _settle(self, writer: BlockWriter, offset: int, reopening: Reopening, carry: Carry) -> None:
        if not self.is_provisional:
            self._settled = _Settled(
                offset,
                self._cursor.position(),
                reopening,
                carry,
                self._cursor.blockFormat(),
                self._cursor.blockCharFormat(),
                writer.block_is_unused,
                writer.inline.formulas,
                len(self.code_headers),
            )


def _with_certainty(pieces: Iterator[Piece], excerpt: Excerpt, source: str) -> Iterator[tuple[Piece, bool]]:
    """Says of each piece whether all before it is settled. The first has nothing before it to settle."""
    for index, (piece, following) in enumerate(pairwise(chain(pieces, [None]))):
        assert piece
        offset = excerpt.offset_of(piece.line)
        is_certain = following is not None or _TWO_LINES.match(source[offset:].lstrip()) is not None
        yield piece, index > 0 and offset > 0 and is_certain
