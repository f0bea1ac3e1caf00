"""Markdown as models write it, for the window and for exports.

Parsing takes time in proportion to the text and nests only so deep. What is not understood stays text.
"""

from backend.markdown.parser import block_tokens, number_items, parse, spans_of
from backend.markdown.to_html import to_html

__all__ = ["block_tokens", "number_items", "parse", "spans_of", "to_html"]
