"""The sizes in which weights are stored. Unlike its neighbours, this module does not need Numba."""

LANES = 16  # rows in a panel
BLOCK = 64  # columns that are rotated together
SCALE_BYTES = 4


def whole_panels(rows: int) -> int:
    return (rows + LANES - 1) // LANES * LANES


def whole_blocks(columns: int) -> int:
    return (columns + BLOCK - 1) // BLOCK * BLOCK
