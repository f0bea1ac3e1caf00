"""The cosines and sines of a step's positions, which all layers with the same RoPE share."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from backend.architectures.architecture import Rope
from backend.engines.picture_steps import PictureStep
from backend.engines.rope import rope_frequencies


class RopeTable:
    """A model's different RoPEs stand side by side in a row, so that one NumPy call serves them all."""

    def __init__(self, ropes: Iterable[Rope]) -> None:
        self.starts: dict[Rope, int] = {}  # of each RoPE's pairs in a row
        frequencies: list[float] = []
        scales: list[float] = []
        for rope in dict.fromkeys(ropes):
            self.starts[rope] = len(frequencies)
            encoding = rope_frequencies(rope)
            frequencies += encoding.radians_per_position.tolist()
            scales += [encoding.scale] * len(encoding.radians_per_position)
        self.pairs = len(frequencies)
        self._frequencies = np.array(frequencies, np.float32)
        self._scales = np.array(scales + scales, np.float32)  # for the cosines, and for the sines

    def rows(
        self, first_position: int, count: int, picture: PictureStep | None = None
    ) -> NDArray[np.float32]:
        """[position][cosines, sines][pair]"""
        offsets = picture.rope_offsets(self.pairs) if picture else np.arange(count)[:, None]
        angles = (first_position + offsets).astype(np.float32) * self._frequencies
        table: NDArray[np.float32] = np.concatenate([np.cos(angles), np.sin(angles)], -1)
        return np.multiply(table, self._scales, order="C")
