"""A list that a spreadsheet saved."""

import csv
import io
import re

SUFFIXES = (".csv", ".tsv")
_SEPARATORS = ("\t", ";", ",")
_NO_SEPARATOR = "\x1f"


def read(text: str) -> tuple[list[str], bool]:
    """The cells of its only row or its first column, and whether other columns held anything.

    Text that is not a well-formed table gives no cells.
    """
    text = re.sub(r"\Asep=.\n", "", text)  # a hint for Excel
    tables = (_rows(text, separator) for separator in _SEPARATORS)
    # A comma that only some lines have is part of those keywords.
    with_columns = (rows for rows in tables if rows and all(len(row) > 1 for row in rows))
    rows = next(with_columns, None) or _rows(text, _NO_SEPARATOR)
    if len(rows) == 1:
        return rows[0], False
    return [row[0] for row in rows], any(cell.strip() for row in rows for cell in row[1:])


def _rows(text: str, separator: str) -> list[list[str]]:
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=separator, strict=True))
    except csv.Error:
        return []
    return [row for row in rows if any(cell.strip() for cell in row)]
