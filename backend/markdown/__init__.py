"""Markdown as models write it, for the window and for exports.

Parsing takes time in proportion to the text and nests only so deep. What is not understood stays text.

The parser is markdown-it, with some of its rules replaced and a few added; "the usual rule" is the one that
it comes with. A rule gets the parser's `state` and says whether its kind of markup starts at the current
place: for a block, the line `first` of those before `end`. If so, the rule pushes its tokens and moves on.
With `silent` the parser only asks, and the rule pushes nothing.
"""

from backend.markdown.parser import block_tokens, number_items, parse, spans_of
from backend.markdown.to_html import to_html

__all__ = ["block_tokens", "number_items", "parse", "spans_of", "to_html"]
