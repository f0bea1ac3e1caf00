"""Reading lines from the block parser's state.

For each line, markdown-it keeps where it begins and ends in `src` (`bMarks`, `eMarks`), and its indentation
in characters (`tShift`) and in columns (`sCount`). `blkIndent` is the indentation of the enclosing block.
"""

from markdown_it.rules_block import StateBlock


def line_text(state: StateBlock, line: int) -> str:
    """The line without its indentation, and without the marks of the quotes and lists that it is in."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def has_left_container(state: StateBlock, line: int) -> bool:
    """Whether the line is indented too little for the list item or the quote that is being read."""
    return not state.isEmpty(line) and state.sCount[line] < state.blkIndent
