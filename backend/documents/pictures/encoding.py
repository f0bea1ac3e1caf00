"""Writes pixels as the picture that a chat keeps."""

from io import BytesIO

from PIL import Image as Pillow

from backend.chat.parts import Image
from backend.documents.pictures.formats import JPEG, PNG
from backend.files import MEGABYTE

LARGEST_PNG = MEGABYTE  # a screenshot or a drawing is smaller, so a larger one is mostly photo
_PNG_EFFORT = 3  # of 9; more takes several times as long and saves little
_JPEG_QUALITY = 90


def encoded(pixels: Pillow.Image, name: str, is_photo: bool) -> Image:
    """A PNG where that is small, since it keeps fine print sharp, and otherwise a JPEG."""
    pixels.info = {}  # or Pillow would write some of the source's metadata again
    if not is_photo:
        png = BytesIO()
        pixels.save(png, "PNG", compress_level=_PNG_EFFORT)
        if png.tell() <= LARGEST_PNG:
            return Image(name, PNG.media_type, png.getvalue())
    jpeg = BytesIO()
    pixels.save(jpeg, "JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4")
    return Image(name, JPEG.media_type, jpeg.getvalue())
