"""A chat's pictures as pixels for the screen. Any thread may call this, and sizes are in device pixels.

They go through the same limits as when they are attached, since a store may have come from anywhere.
"""

from PIL import Image as Pillow
from PIL import ImageOps
from PySide6.QtGui import QImage

from backend.chat.parts import Image
from backend.documents.pictures import decoding
from backend.documents.pictures.formats import format_of

_TALL = 2.5  # from this ratio on, a picture is scrolled, as it would be illegible if it were made to fit


def thumbnail(image: Image, height: int, least_width: int, most_width: int) -> QImage:
    """As wide as its shape asks for, within the bounds. What then sticks out is cropped."""
    pixels = _decoded(image, at_least=most_width)
    width = min(max(round(height * pixels.width / pixels.height), least_width), most_width)
    return _for_qt(ImageOps.fit(pixels, (width, height), Pillow.Resampling.LANCZOS))


def fitted(image: Image, width: int, height: int) -> QImage:
    """All of the picture, never enlarged."""
    pixels = _decoded(image, at_least=max(width, height))
    is_tall = pixels.height >= _TALL * pixels.width
    pixels.thumbnail((width, pixels.height if is_tall else height), Pillow.Resampling.LANCZOS)
    return _for_qt(pixels)


def _decoded(image: Image, at_least: int) -> Pillow.Image:
    with decoding.opened(image.data, image.name, format_of(image.data, image.name)) as source:
        source.draft(None, (at_least, at_least))  # a JPEG decodes several times as fast at a smaller size
        return decoding.as_shown(source)


def _for_qt(pixels: Pillow.Image) -> QImage:
    data = pixels.tobytes()
    borrowed = QImage(data, pixels.width, pixels.height, 3 * pixels.width, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)  # a copy, which outlives `data`
