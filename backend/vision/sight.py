"""Turns a picture into tokens that fetch their embeddings only when an engine reads them."""

import hashlib
from functools import partial
from weakref import WeakKeyDictionary

from backend.chat.parts import Image
from backend.engines.picture_tokens import PictureToken, Tile
from backend.generation.sight import Spelled
from backend.vision import pixels
from backend.vision.encoder import Encoder, Source
from backend.vision.layouts.layout import Layout


class TowerSight:
    """A `Sight`."""

    def __init__(self, layout: Layout, encoder: Encoder) -> None:
        self.mark = layout.mark
        self.mark_as_text = layout.mark_as_text()
        self.placeholder = int(layout.config.image_token_id)
        self._layout = layout
        self._encoder = encoder
        # A prompt is made many times over, to count its tokens and to find how many turns fit.
        self._spelled: WeakKeyDictionary[Image, Spelled] = WeakKeyDictionary()

    def spelled(self, image: Image) -> Spelled:
        spelled = self._spelled.get(image)
        if spelled is None:
            spelled = self._spelled[image] = self._spell(image)
        return spelled

    def close(self) -> None:
        self._encoder.close()

    def _spell(self, image: Image) -> Spelled:
        layout = self._layout
        cut = layout.cut(pixels.size_of(image.name, image.data))
        source = Source(image.name, image.data, hashlib.sha256(image.data).hexdigest(), cut)

        tokens: list[int] = []
        for number in range(cut.tiles):
            tile = Tile(
                # A cache on disk can outlive a change to the settings by which pictures are cut.
                digest=f"{source.digest} {number + 1}/{cut.tiles} {cut.tile_length}",
                length=cut.tile_length,
                embeddings=partial(self._encoder.embeddings, source, number),
                filler=layout.filler,
                look_ahead=layout.look_ahead,
                grid=cut.grid,
            )
            tokens += [PictureToken(self.placeholder, tile, index) for index in range(tile.length)]
        return Spelled(cut.text, tokens)
