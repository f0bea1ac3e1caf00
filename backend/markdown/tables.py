"""Tables. The usual rule cuts a cell at a | in code or a formula, and drops cells beyond the header's."""

import re

from markdown_it.rules_block import StateBlock

from backend.markdown.lines import has_left_container, line_text

_MOST_COLUMNS = 40
_DELIMITER_CELL = re.compile(r"(:?)-+(:?)")  # in the row under the header
_ALIGNMENTS = {(":", ""): "left", ("", ":"): "right", (":", ":"): "center"}
_FORMULA = (
    r"\\\((?:(?!\\\().){1,500}?\\\)"  # \(x\)
    r"|\\\[(?:(?!\\\[).){1,500}?\\\]"  # \[x\]
    r"|\$\$[^$]{1,500}\$\$"  # $$x$$
    r"|\$(?=\S)[^$]{1,500}(?<=\S)\$(?!\d)"  # $x$
)
_CODE = r"(?<!`)(?P<ticks>`{1,3})[^`].{0,500}?(?P=ticks)"
_SPAN = rf"(?P<code>{_CODE})|(?P<formula>{_FORMULA})"
# A border is a | between cells. What holds a | that is none is matched too, so that it is passed over.
_BORDER_OUTSIDE_SPANS = re.compile(rf"{_SPAN}|\\\||(?P<border>\|)")
_ANY_BORDER = re.compile(r"\\\||(?P<border>\|)")
_SPAN_OR_ESCAPED_PIPE = re.compile(rf"{_SPAN}|\\\|")
_CONDITION = re.compile(r"\([^()|]*\\\|[^()|]*\)")  # as in P(A \| B)


def table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    body_start = first + 2  # after the header and the delimiter row
    if body_start > end or has_left_container(state, first + 1):
        return False
    alignments = _alignments(line_text(state, first + 1))
    header = line_text(state, first)
    if not alignments or "|" not in header or state.is_code_block(first) or state.is_code_block(first + 1):
        return False
    if len(cell_spans(header, len(alignments))) != len(alignments):
        return False
    if silent:
        return True

    body_end = _end_of_rows(state, body_start, end)
    state.push("table_open", "table", 1).map = [first, body_end]
    _push_row(state, first, "th", alignments)
    for line in range(body_start, body_end):
        _push_row(state, line, "td", alignments)
    state.push("table_close", "table", -1)
    state.line = body_end
    return True


def _alignments(line: str) -> list[str]:
    """One for each column if this is a delimiter row, such as "|:--|--:|", and otherwise none."""
    if not line.startswith(("|", "-", ":")) or line.startswith("- ") or line == "-":
        return []
    cells = line.removeprefix("|").removesuffix("|").split("|", _MOST_COLUMNS)
    if len(cells) > _MOST_COLUMNS:
        return []
    alignments = []
    for cell in cells:
        colons = _DELIMITER_CELL.fullmatch(cell.strip())
        if not colons:
            return []
        alignments.append(_ALIGNMENTS.get((colons[1], colons[2]), ""))
    return alignments


def _end_of_rows(state: StateBlock, first: int, end: int) -> int:
    """The first line from `first` on that is not a row."""
    outer_type = state.parentType
    state.parentType = "table"  # the other blocks' rules ask what they would interrupt
    line = first
    while line < end and _is_row(state, line, end):
        line += 1
    state.parentType = outer_type
    return line


def _is_row(state: StateBlock, line: int, end: int) -> bool:
    if state.isEmpty(line) or has_left_container(state, line) or state.is_code_block(line):
        return False
    # Whatever ends a quote ends a table, as in the usual rule.
    other_blocks = state.md.block.ruler.getRules("blockquote")
    return not any(starts_here(state, line, end, True) for starts_here in other_blocks)


def _push_row(state: StateBlock, line: int, tag: str, alignments: list[str]) -> None:
    """A short row stays short, and the last cell of a long one takes all that is left."""
    row = line_text(state, line)
    columns = len(alignments)
    spans = cell_spans(row, columns)
    if len(spans) > columns:
        last_cell = (spans[columns - 1][0], spans[-1][1])
        spans[columns - 1 :] = [last_cell]

    state.push("tr_open", "tr", 1).map = [line, line + 1]
    for (start, end), alignment in zip(spans, alignments, strict=False):
        cell = state.push(f"{tag}_open", tag, 1)
        if alignment:
            cell.attrSet("style", f"text-align:{alignment}")
        text = state.push("inline", "", 0)
        text.content = _SPAN_OR_ESCAPED_PIPE.sub(_unescaped, row[start:end].strip())
        text.map = [line, line + 1]
        text.meta["is_cell"] = True
        state.push(f"{tag}_close", tag, -1)
    state.push("tr_close", "tr", -1)


def cell_spans(row: str, columns: int = 0) -> list[tuple[int, int]]:
    """Where each cell starts and ends in the row.

    What looks like code or a formula with a | in it may be two cells that each hold a ` or a $. It is taken
    that way if only then the row has the table's number of `columns`.
    """
    careful = _split(row, _BORDER_OUTSIDE_SPANS)
    if len(careful) >= columns:
        return careful
    plain = _split(row, _ANY_BORDER)
    return plain if len(plain) == columns else careful


def _split(row: str, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    borders = [found.start() for found in pattern.finditer(row) if found["border"]]
    starts = [0, *(border + 1 for border in borders)]
    ends = [*borders, len(row)]
    spans = list(zip(starts, ends, strict=True))
    # A border at either edge of the row has no cell on its outer side.
    if borders and borders[0] == 0:
        del spans[0]
    if borders and borders[-1] == len(row) - 1:
        del spans[-1]
    return spans


def _unescaped(found: re.Match[str]) -> str:
    r"""A table writes | as \|. But in a formula a pair of those is a norm, as it is outside a table."""
    if not found["formula"]:
        return found[0].replace("\\|", "|")
    formula = _CONDITION.sub(lambda condition: condition[0].replace("\\|", "|"), found[0])
    are_paired = formula.count("\\|") % 2 == 0
    return formula if are_paired else formula.replace("\\|", "|")
