"""Reads the code cards in a reply's document. A card is a header block, and then a block for each line."""

import time
from bisect import bisect_right

from PySide6.QtGui import QTextBlock, QTextCursor, QTextDocument

from gui.rendering.long_lines import as_typed
from gui.rendering.properties import CODE_LANGUAGE, IS_CODE
from gui.views.widgets.text_views import TextView

_POLL_SECONDS = 0.01


def continues_card(block: QTextBlock) -> bool:
    style = block.blockFormat()
    return block.isValid() and style.hasProperty(IS_CODE) and not style.hasProperty(CODE_LANGUAGE)


def code_on_card(view: TextView, headers: list[int], card: int) -> str:
    """`headers` has the position at which each card starts, and `card` is an index into it."""
    _finish_drawing(view, headers, card)
    document = view.document()
    first = document.findBlock(headers[card]).next()
    if not continues_card(first):
        return ""
    last = _last_block(document, headers, card)
    cursor = QTextCursor(first)
    cursor.setPosition(last.position() + last.length() - 1, QTextCursor.MoveMode.KeepAnchor)
    return as_typed(cursor.selectedText())


def _finish_drawing(view: TextView, headers: list[int], card: int) -> None:
    """A long card is drawn over many frames. A short wait is better than giving half of its code."""
    document = view.document()
    while not view.is_drawn and _last_block(document, headers, card) == document.lastBlock():
        if not view.can_draw_more:
            time.sleep(_POLL_SECONDS)  # for the thread that loads a lexer or draws a formula
        view.draw()


def _last_block(document: QTextDocument, headers: list[int], card: int) -> QTextBlock:
    def is_past_card(block_number: int) -> bool:
        return not continues_card(document.findBlockByNumber(block_number))

    header_number = document.findBlock(headers[card]).blockNumber()
    if card + 1 < len(headers):
        end = document.findBlock(headers[card + 1]).blockNumber()
    else:
        end = document.blockCount()
    # In that range the card's own lines come first, so a binary search finds where they end.
    line_count = bisect_right(range(header_number + 1, end), False, key=is_past_card)
    return document.findBlockByNumber(header_number + line_count)
