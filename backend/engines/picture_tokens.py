"""How a picture stands among a prompt's tokens.

Each of its positions is a token that also knows its picture. So all that compares, cuts and keeps lists of
tokens works on pictures too, and a picture that is in a cache is never looked at again.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, NoReturn, TypeAlias

if TYPE_CHECKING:  # NumPy takes as long to import as the whole window
    import numpy as np
    from numpy.typing import NDArray

# [token, depth, hidden size]. Depth 0 starts the residual stream, and depth n is added to it after n layers.
Embeddings: TypeAlias = "NDArray[np.float32]"

_NUMBER_BYTES = 7  # so that a token's number fits an int64


class LookAhead(IntEnum):
    """The layers in which a picture's tokens also attend to its later ones."""

    NOWHERE = 0
    IN_SLIDING_LAYERS = 1
    EVERYWHERE = 2


@dataclass(frozen=True)
class Grid:
    """For a RoPE with three axes: time, height and width. The tokens run through it row by row."""

    rows: int
    columns: int
    sections: tuple[int, ...]  # how many pairs of dimensions each axis turns


@dataclass(frozen=True, eq=False)
class Tile:
    """What a vision tower encodes at once: a picture, or a part of one."""

    digest: str
    length: int  # in tokens
    # It runs the tower unless the result is at hand, and raises `CancelledError` once the event is set.
    embeddings: Callable[[threading.Event | None], Embeddings]
    filler: int = 0  # the token that its positions count as in a table of per-layer embeddings
    look_ahead: LookAhead = LookAhead.NOWHERE
    grid: Grid | None = None


class PictureToken(int):
    """Its value is the model's placeholder, but it equals only the same place in the same picture."""

    tile: Tile
    index: int

    def __new__(cls, placeholder: int, tile: Tile, index: int) -> "PictureToken":
        token = super().__new__(cls, placeholder)
        token.tile = tile
        token.index = index
        return token

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PictureToken):
            return False
        return self.index == other.index and self.tile.digest == other.tile.digest

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.tile.digest, self.index))

    @property
    def ends_tile(self) -> bool:
        return self.index == self.tile.length - 1


def tile_among(tokens: Iterable[int]) -> Tile | None:
    return next((token.tile for token in tokens if isinstance(token, PictureToken)), None)


def step_end(tokens: Sequence[int], start: int, most: int) -> int:
    """Where the step from `start` ends: after `most` tokens, or before a second tile.

    A tile that looks ahead is a step of its own, however long it is.
    """
    end = min(start + most, len(tokens))
    tile = None
    for place in range(start, end):
        token = tokens[place]
        if not isinstance(token, PictureToken):
            continue
        if token.tile.look_ahead and place == start:
            return start + token.tile.length - token.index
        if token.tile.look_ahead or tile not in (None, token.tile):
            return place
        tile = token.tile
    return end


def steps_of(tokens: Sequence[int], most: int) -> Iterable[Sequence[int]]:
    start = 0
    while start < len(tokens):
        end = step_end(tokens, start, most)
        yield tokens[start:end]
        start = end


def rope_shift(tokens: Iterable[int]) -> int:
    """What these tokens add to the RoPE positions of all later ones, beyond their number.

    That is zero or less: a tile on a grid takes only as many positions as its longer side has tokens.
    """
    shift = 0
    for token in tokens:
        if isinstance(token, PictureToken) and token.tile.grid and token.ends_tile:
            shift += max(token.tile.grid.rows, token.tile.grid.columns) - token.tile.length
    return shift


def as_numbers(tokens: Iterable[int]) -> list[int]:
    """For a file: each fits an int64. Text keeps its ids, and a picture's tokens become negative."""
    return [_number_of(token) if isinstance(token, PictureToken) else token for token in tokens]


def from_numbers(numbers: Iterable[int], prompt: Iterable[int]) -> list[int]:
    """Undoes `as_numbers` with the pictures of `prompt`.

    The tokens of any other picture equal none of the prompt's, so a cache is rewound to before them.
    """
    known = {_number_of(token): token for token in prompt if isinstance(token, PictureToken)}
    unknown = PictureToken(0, Tile("", 1, _no_embeddings), 0)
    return [number if number >= 0 else known.get(number, unknown) for number in numbers]


def _number_of(token: PictureToken) -> int:
    digest = hashlib.sha256(f"{token.tile.digest} {token.index}".encode()).digest()
    return -1 - int.from_bytes(digest[:_NUMBER_BYTES])


def _no_embeddings(_cancelled: threading.Event | None) -> NoReturn:
    raise LookupError("a picture is known only from a stored cache")
