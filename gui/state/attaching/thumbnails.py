"""Small copies of pictures. Each is decoded once, in the background, when it is first to be painted."""

from collections import OrderedDict
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from backend import CaesuraError
from backend.chat.parts import Image
from backend.storage.blobs import digest_of
from gui.worker import Worker

_MOST_BYTES = 32_000_000
_MOST_WAITING = 60  # those asked for before have been scrolled past, and are asked for again if they return


class Shape(NamedTuple):
    height: int
    least_width: int
    most_width: int

    def scaled(self, pixel_ratio: float) -> "Shape":
        return Shape(*(round(length * pixel_ratio) for length in self))


_Key = tuple[str, Shape]


class Thumbnails(QObject):
    decoded = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._ready: OrderedDict[_Key, QImage] = OrderedDict()  # the one used longest ago first
        self._waiting: OrderedDict[_Key, Image] = OrderedDict()
        self._decoding: _Key | None = None  # one at a time, so that a reply keeps its cores

    def get(self, image: Image, shape: Shape) -> QImage | None:
        """None until `decoded` has come for it. A picture that cannot be read gives a null image."""
        key = (digest_of(image), shape)
        if key in self._ready:
            self._ready.move_to_end(key)
            return self._ready[key]
        if key != self._decoding:
            self._waiting[key] = image
            if len(self._waiting) > _MOST_WAITING:
                self._waiting.popitem(last=False)
            self._decode_next()
        return None

    def _decode_next(self) -> None:
        if self._waiting and self._decoding is None:
            key, image = self._waiting.popitem()
            self._decoding = key
            self._worker.run_in_background(partial(_decode, image, key[1]), partial(self._keep, key))

    def _keep(self, key: _Key, pixels: QImage) -> None:
        self._ready[key] = pixels
        while sum(kept.sizeInBytes() for kept in self._ready.values()) > _MOST_BYTES:
            self._ready.popitem(last=False)
        self._decoding = None
        self._decode_next()
        self.decoded.emit()


def _decode(image: Image, shape: Shape) -> QImage:
    from gui.pictures import thumbnail  # Pillow is slow to import

    try:
        return thumbnail(image, *shape)
    except CaesuraError:  # opening the picture says what is wrong
        return QImage()
