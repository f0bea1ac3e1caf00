"""Gives a passage of a spreadsheet or a CSV file its headings, without which it is bare numbers."""

import re
from bisect import bisect_right
from itertools import islice
from typing import NamedTuple

from backend.chat.parts import Attachment
from backend.retrieval.splitting import Span

_SUFFIXES = (".csv", ".tsv")
_SHEET = re.compile(r"^## Sheet: .*\n", re.MULTILINE)  # as the reader of spreadsheets writes it
_ROW = re.compile(r'(?:"[^"]*"|[^\n])+')  # a quoted cell may have several lines
_FILLED_CELL = re.compile(r'(?:"[^"]*"|[^,;\t])+')
_SEARCHED_ROWS = 10
_SEARCHED_CHARACTERS = 20_000
_LONGEST_ROW = 1_000  # characters; no more of a heading is repeated, or of a cut row added


class _Table(NamedTuple):
    start: int
    name_line: str  # empty for a CSV file


class Tables:
    """Those of one document. Prose has none, and its passages stay as they are."""

    def __init__(self, document: Attachment) -> None:
        self._text = document.text
        self._tables: list[_Table] = []
        if _SHEET.match(self._text):
            self._tables = [_Table(sheet.start(), sheet[0]) for sheet in _SHEET.finditer(self._text)]
        elif document.name.lower().endswith(_SUFFIXES):
            self._tables = [_Table(0, "")]

    def with_whole_rows(self, span: Span) -> Span:
        """The cells of half a row would stand under the wrong headings."""
        if not self._tables:
            return span
        before = self._text.rfind("\n", max(0, span.start - _LONGEST_ROW), span.start)
        after = self._text.find("\n", span.end - 1, span.end + _LONGEST_ROW)
        return Span(span.start if before < 0 else before + 1, span.end if after < 0 else after + 1)

    def heading_for(self, span: Span) -> str:
        """The lines that name its sheet and its columns, as far as they come before it."""
        if not self._tables:
            return ""
        table = self._tables[bisect_right(self._tables, span.start, key=lambda table: table.start) - 1]
        first_row = table.start + len(table.name_line)
        if span.start < first_row:
            return ""
        row = self._heading_row(first_row, min(span.start, first_row + _SEARCHED_CHARACTERS))
        return f"{table.name_line}{row[:_LONGEST_ROW]}\n" if row else table.name_line

    def _heading_row(self, start: int, end: int) -> str:
        """The first that is about as wide as those below it. A title above it has fewer cells."""
        rows = [row[0] for row in islice(_ROW.finditer(self._text, start, end), _SEARCHED_ROWS)]
        widths = [len(_FILLED_CELL.findall(row)) for row in rows]
        return next((row for row, width in zip(rows, widths, strict=True) if 2 * width > max(widths)), "")
