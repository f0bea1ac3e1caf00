"""Shares out a table's width. Qt would give each piece of a table other widths, and break words."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from markdown_it.tree import SyntaxTreeNode
from PySide6.QtGui import QFont, QFontMetricsF

_UNBREAKABLE = re.compile(r"[^\s/*`\u2e80-\ud7ff-]+[/-]?|[\u2e80-\ud7ff]")
_PADDING = 15
_NATURAL_PADDING = 24
_SHARED_OUT = 99.5  # percent; Qt rounds each column, which can add up to more than there is
_LONGEST_WORD = 16  # characters; a link or a hash may break


@dataclass(frozen=True)
class Columns:
    widths: tuple[float, ...] = ()  # in percent; none leaves them to Qt
    is_stacked: bool = False  # too many to fit, so each row is shown as names beside values


class TableRoom:
    def __init__(self, font: QFont, width: int) -> None:
        self._font = font
        self.width = width
        self.is_used = False

    def columns_for(self, rows: list[SyntaxTreeNode], is_cut: bool) -> Columns:
        self.is_used, bold = True, QFont(self._font)
        bold.setWeight(QFont.Weight.DemiBold)
        measure = QFontMetricsF(bold).horizontalAdvance
        texts = ([cell.children[0].content for cell in row.children] for row in rows)
        columns = list(zip_longest(*texts, fillvalue=""))
        whole = [max(measure(text[:60]) for text in column) + _NATURAL_PADDING for column in columns]
        if not is_cut and sum(whole) <= self.width:
            return Columns()
        words = (
            {word[:_LONGEST_WORD] for word in _UNBREAKABLE.findall(" ".join(column))} for column in columns
        )
        least = [max(map(measure, each), default=0) + _PADDING for each in words]
        if sum(least) > self.width and len(rows) > 1 and len(columns) > 2:
            return Columns((30, 70), is_stacked=True)
        wanted = [max(1, full - word) ** 0.8 for full, word in zip(whole, least, strict=True)]
        spare = max(0, self.width - sum(least)) / sum(wanted)
        widths = [word + spare * more for word, more in zip(least, wanted, strict=True)]
        return Columns(tuple(_SHARED_OUT * width / sum(widths) for width in widths))
