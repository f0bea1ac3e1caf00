"""What an engine needs for a step that has tokens of a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backend.engines.picture_tokens import Embeddings, PictureToken, Tile, rope_shift, tile_among

_TIME, _HEIGHT, _WIDTH = _AXES = range(3)


@dataclass(frozen=True)
class PictureStep:
    """`step_end` sees to it that a step has no more than one tile."""

    tile: Tile
    tokens: Sequence[int]
    places: list[int]  # of the tile's tokens in the step
    embeddings: Embeddings  # of those tokens

    def rope_offsets(self, pairs: int) -> NDArray[np.int64]:
        """[token, pair of dimensions], counted from where a text token at the step's start would be."""
        grid = self.tile.grid
        if grid is None:
            return np.arange(len(self.tokens))[:, None]
        return self.offsets_by_axis()[:, _axis_of_each_pair(grid.sections, pairs)]

    def offsets_by_axis(self) -> NDArray[np.int64]:
        """[token, axis], for a tile on a grid."""
        grid = self.tile.grid
        assert grid is not None
        by_axis: list[tuple[int, ...]] = []
        shift = 0
        for place, token in enumerate(self.tokens):
            if isinstance(token, PictureToken):
                corner = place + shift - token.index
                row, column = divmod(token.index, grid.columns)
                by_axis.append((corner, corner + row, corner + column))
            else:
                by_axis.append((place + shift,) * len(_AXES))
            shift += rope_shift([token])
        return np.array(by_axis)


def picture_step(tokens: Sequence[int]) -> PictureStep | None:
    """None for a step of text. It runs the vision tower if the tile has not been encoded yet."""
    tile = tile_among(tokens)
    if tile is None:
        return None
    by_place = {place: token for place, token in enumerate(tokens) if isinstance(token, PictureToken)}
    if tile.look_ahead and not by_place[max(by_place)].ends_tile:
        raise ValueError("a picture whose tokens look ahead has to be read to its end in one step")
    indices = [token.index for token in by_place.values()]
    embeddings = np.ascontiguousarray(tile.embeddings(None)[indices], np.float32)
    return PictureStep(tile, tokens, list(by_place), embeddings)


def table_rows(tokens: Sequence[int]) -> list[int]:
    """The ids to look up in a model's tables, which need not have a row for its placeholder."""
    return [token.tile.filler if isinstance(token, PictureToken) else token for token in tokens]


def _axis_of_each_pair(sections: Sequence[int], pairs: int) -> NDArray[np.int64]:
    """The axes take turns, and time gets the pairs that are left."""
    axes = np.full(pairs, _TIME)
    for axis in (_HEIGHT, _WIDTH):
        axes[axis : len(_AXES) * sections[axis] : len(_AXES)] = axis
    return axes
