"""The units in which weights are laid out.

A *panel* is 16 rows stored column by column, so that one vector instruction works on 16 outputs.
A *block* is 64 columns that int8 rotates together. A *slab* is the rows that are converted at one time.
"""

LANES = 16  # rows in a panel
BLOCK = 64  # columns in a block
SCALE_BYTES = 4  # a row's scale is a float32
SLAB_ELEMENTS = 1 << 20  # bounds the float copies that a conversion makes

# What the MXFP4 format and its kernels must agree on.
MXFP4_BLOCK = 32  # columns that share a scale
MXFP4_BLOCK_BYTES = MXFP4_BLOCK // 2  # of a row's codes
# By a code's low three bits; the next is the sign.
MXFP4_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)


def whole_panels(rows: int) -> int:
    return (rows + LANES - 1) // LANES * LANES


def whole_blocks(columns: int) -> int:
    return (columns + BLOCK - 1) // BLOCK * BLOCK


def slab_rows(columns: int, elements: int = SLAB_ELEMENTS) -> int:
    """As many whole panels as hold about `elements` numbers."""
    return max(1, elements // columns // LANES) * LANES
