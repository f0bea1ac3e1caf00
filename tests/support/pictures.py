"""Picture files that the tests draw."""

import base64
import struct
import zlib
from io import BytesIO

from PIL import ExifTags
from PIL import Image as Pillow

# Two by two pixels. They are spelled out since files in tests/backend/released hold exactly these bytes.
RED_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAFklEQVR4nGP8z8DAwMDAxMDAwMDAAAANHQEDasKb6QAAAABJRU5ErkJggg=="
)
BLUE_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAFklEQVR4nGNkYPjPwMDAxMDAwMDAAAALHwEDmIWXfgAAAABJRU5ErkJggg=="
)
PLACE = "Storgata 1"


def saved(pixels, format="PNG", **options):
    file = BytesIO()
    pixels.save(file, format, **options)
    return file.getvalue()


def pixels_of(image):
    return Pillow.open(BytesIO(image.data))


def as_base64(data):
    return base64.b64encode(data).decode()


def as_data_url(data, media_type="image/png"):
    return f"data:{media_type};base64,{as_base64(data)}"


def exif_with_place(orientation=1):
    exif = Pillow.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: PLACE, ExifTags.GPS.GPSLatitude: (69, 39, 0)}
    return exif


def phone_photo():
    """It is stored 60 by 40, shows as 40 by 60, and says where it was taken."""
    return saved(Pillow.new("RGB", (60, 40), "green"), "JPEG", exif=exif_with_place(orientation=6))


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png_that_claims(width, height):
    """It has the pixels of a tiny picture, so decoding it would report damage."""
    header = png_chunk(b"IHDR", struct.pack(">II", width, height) + RED_PNG[24:29])
    return RED_PNG[:8] + header + RED_PNG[33:]


def scanned_pdf(*colours):
    first, *others = (Pillow.new("RGB", (210, 297), colour) for colour in colours)
    return saved(first, "PDF", save_all=True, append_images=others)
