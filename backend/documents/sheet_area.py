"""How many cells a sheet spans, told from its markup.

The library that reads workbooks takes memory for the whole rectangle, so one value in a far corner of a tiny
file could exhaust it.
"""

import re

_ROW_OR_CELL = re.compile(rb"<(?:\w+:)?(row|c|table-row|(?:covered-)?table-cell|table)(?=[\s/>])([^<>]*)>")
_PLACE = re.compile(rb"""\br\s*=\s*["']([A-Za-z]*)(\d+)""")  # Excel's, such as B7
_REPEATS = re.compile(rb"""-repeated\s*=\s*["']\+?(\d+)""")  # OpenDocument's
_LONGEST_NUMBER = 12


def cells_spanned(markup: bytes) -> int:
    """From A1 to the last row and the last column that hold anything, summed over the sheets in it."""
    earlier_sheets = 0
    row = column = 0
    height = width = 0
    for kind, attributes in map(re.Match.groups, _ROW_OR_CELL.finditer(markup)):
        place = _PLACE.search(attributes)
        repeats = _REPEATS.search(attributes)
        step = _number(repeats[1]) if repeats else 1
        if kind == b"table":
            earlier_sheets += height * width
            row = height = width = 0
        elif kind.endswith(b"row"):
            row = _number(place[2]) if place else row + step
            column = 0
        else:
            column = _column_number(place[1]) if place else column + step
            if b"value" in attributes or not attributes.endswith(b"/"):
                height = max(height, _number(place[2]) if place else row)
                width = max(width, column)
    return earlier_sheets + height * width


def _number(digits: bytes) -> int:
    return int(digits.lstrip(b"0")[:_LONGEST_NUMBER] or 0)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:_LONGEST_NUMBER].upper():
        number = number * 26 + letter - ord("A") + 1
    return number
