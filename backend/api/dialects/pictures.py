"""Reads the pictures in a request. They must come in its body, since the server fetches nothing."""

import hashlib
import threading
from collections import OrderedDict

from backend.api.dialects.fields import Fields
from backend.chat.parts import Image
from backend.documents.pictures import read_picture
from backend.documents.pictures.data_urls import bytes_in
from backend.files import MEGABYTE

PICTURE_PARTS = ("image", "image_url", "input_image")

_REMEMBERED_BYTES = 64 * MEGABYTE
_MOST_REMEMBERED = 200
_SEND_IT = "Caesura fetches nothing, so send the picture itself"


class _RecentPictures:
    """A client sends a conversation's pictures again with each turn, and each is to be decoded only once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # also so that only one is decoded at a time, which bounds the memory
        self._images: OrderedDict[bytes, Image] = OrderedDict()  # by the digest of what was sent, latest last

    def read(self, data: bytes) -> Image:
        digest = hashlib.sha256(data).digest()
        with self._lock:
            image = self._images.pop(digest, None) or read_picture(data, "The picture").image
            self._images[digest] = image
            while self._is_too_full():
                self._images.popitem(last=False)
        return image

    def _is_too_full(self) -> bool:
        size = sum(len(image.data) for image in self._images.values())
        return size > _REMEMBERED_BYTES or len(self._images) > _MOST_REMEMBERED


_recent = _RecentPictures()


def picture_in(part: Fields) -> Image:
    source, name = _field_with_picture(part)
    data = bytes_in(source.need(name, str))
    if data is None:
        raise source.invalid(name, f"It is neither Base64 nor a data URL; {_SEND_IT}.")
    with source.blaming(name):
        return _recent.read(data)


def _field_with_picture(part: Fields) -> tuple[Fields, str]:
    if part.text("type") == "image":  # Anthropic's
        source = part.inner("source")
        kind = source.need("type", str)
        if kind not in ("base64", "url"):
            raise source.unsupported_value("type", f"{_SEND_IT}, as “base64”")
        return source, "data" if kind == "base64" else "url"
    part.refuse({"file_id": f"{_SEND_IT}, as a data URL"})
    if part.has("image_url", dict):
        return part.inner("image_url"), "url"
    return part, "image_url"
