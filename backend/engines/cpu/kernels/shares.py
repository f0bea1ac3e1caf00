"""How a product is cut into tasks, so that many threads finish it together."""

from typing import NamedTuple

from backend.engines.cpu.kernels.claims import TASKS_PER_THREAD
from backend.engines.cpu.kernels.compiler import shared
from backend.engines.cpu.kernels.tile import TILE_ROWS, WIDEST_TILE

_FEWEST_ROWS = 4 * TILE_ROWS  # in a task that has not all; it unpacks the same weights as the others


class Share(NamedTuple):
    """Some panels of a matrix, times some rows of its inputs."""

    first_panel: int
    stop_panel: int
    first_row: int
    stop_row: int


@shared
def _rounded_up(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor


@shared
def _size_of_a_share(panels: int, rows: int, threads: int) -> tuple[int, int]:
    """Wide tiles are the quickest for many rows, so the rows are divided first."""
    wanted = TASKS_PER_THREAD * threads
    bands = max(1, min(_rounded_up(wanted, _rounded_up(panels, WIDEST_TILE)), rows // _FEWEST_ROWS))
    height = _rounded_up(_rounded_up(rows, bands), TILE_ROWS) * TILE_ROWS

    width = WIDEST_TILE
    while rows < _FEWEST_ROWS and width > 1 and _rounded_up(panels, width) < wanted:
        width //= 2
    return width, max(1, height)


@shared
def count_shares(panels: int, rows: int, threads: int) -> int:
    width, height = _size_of_a_share(panels, rows, threads)
    return _rounded_up(panels, width) * _rounded_up(rows, height)


@shared
def share_of(task: int, panels: int, rows: int, threads: int) -> Share:
    """Neighbouring tasks have the same panels, so that a thread which takes several reads them once."""
    width, height = _size_of_a_share(panels, rows, threads)
    bands = _rounded_up(rows, height)
    first_panel = task // bands * width
    first_row = task % bands * height
    return Share(first_panel, min(first_panel + width, panels), first_row, min(first_row + height, rows))
