"""GGUF's quantised formats, which cut a row into blocks that each have their own scales."""

from backend.weights.formats.blocks.block_format import BlockFormat
from backend.weights.formats.blocks.table import BLOCK_FORMATS

__all__ = ["BLOCK_FORMATS", "BlockFormat"]
