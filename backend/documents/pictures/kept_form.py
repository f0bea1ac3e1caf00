"""Recognises a picture that holds nothing but pixels, like those that we write.

Such a one is kept byte for byte. So it survives export and import exactly, though a JPEG loses a little
whenever it is saved.
"""

from PIL import Image as Pillow

from backend.documents.pictures.encoding import LARGEST_PNG
from backend.documents.pictures.limits import kept_size
from backend.files import MEGABYTE

_LARGEST_JPEG = 12 * MEGABYTE  # more than we write for pure noise
_PNG_SIGNATURE_BYTES = 8
_PNG_CHUNK_FRAME = 12  # bytes of length, type and checksum
_JFIF_HEADER_BYTES = 14  # without a thumbnail
_JPEG_END = b"\xff\xd9"


def is_in_kept_form(source: Pillow.Image, data: bytes) -> bool:
    if source.mode != "RGB" or kept_size(source.size) != source.size:
        return False
    if source.format == "PNG":
        return len(data) <= LARGEST_PNG and _is_bare_png(data)
    return source.format == "JPEG" and len(data) <= _LARGEST_JPEG and _is_bare_jpeg(source, data)


def _is_bare_png(data: bytes) -> bool:
    """Pillow's view of the header will not do, since text and EXIF may also follow the pixels."""
    place = _PNG_SIGNATURE_BYTES
    while data[place + 4 : place + 8] in (b"IHDR", b"IDAT"):
        place += int.from_bytes(data[place : place + 4]) + _PNG_CHUNK_FRAME
    return data[place + 4 : place + 8] == b"IEND" and len(data) == place + _PNG_CHUNK_FRAME


def _is_bare_jpeg(source: Pillow.Image, data: bytes) -> bool:
    """A progressive one may have comments between its scans."""
    segments = [(kind, len(content)) for kind, content in getattr(source, "applist", ())]
    has_only_jfif = segments == [("APP0", _JFIF_HEADER_BYTES)] and "progressive" not in source.info
    return has_only_jfif and data.find(_JPEG_END) == len(data) - len(_JPEG_END)
