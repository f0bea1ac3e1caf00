"""A picture comes out as a viewer shows it, and with nothing but its pixels."""

import random
import struct
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image as Pillow
from PIL import ImageCms, ImageOps

from backend import CaesuraError
from backend.documents.pictures import is_picture, limits, page_pictures, read_picture, scanned_pages
from backend.documents.pictures.data_urls import bytes_in
from tests.support.documents import PICTURE, page_text, pdf_file
from tests.support.errors import refused
from tests.support.pictures import (
    PLACE,
    RED_PNG,
    as_base64,
    as_data_url,
    exif_with_place,
    phone_photo,
    pixels_of,
    png_chunk,
    png_that_claims,
    saved,
    scanned_pdf,
)

# pytest resets the filter that keeps Pillow's warnings about odd metadata from the user.
pytestmark = pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")

FORMATS = ["PNG", "JPEG", "WEBP", "GIF"]
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def quarters():
    pixels = Pillow.new("RGB", (64, 32), WHITE)
    for colour, box in [(RED, (0, 0, 32, 16)), (GREEN, (32, 0, 64, 16)), (BLUE, (0, 16, 32, 32))]:
        pixels.paste(colour, box)
    return pixels


def read(data):
    return pixels_of(read_picture(data, "a.png").image)


def assert_looks_like(actual, expected):
    assert (actual.mode, actual.size) == ("RGB", expected.size)
    assert np.abs(np.asarray(actual, float) - np.asarray(expected.convert("RGB"))).mean() < 6


@pytest.mark.parametrize("format", FORMATS)
def test_the_format_is_told_by_content_and_reading_is_repeatable(format):
    data = saved(quarters(), format, exif=exif_with_place())
    picture = read_picture(data, "notes.txt")
    assert_looks_like(pixels_of(picture.image), quarters())
    assert picture.image.media_type == pixels_of(picture.image).get_format_mimetype()
    assert is_picture(data[:64]) and picture.notes == ()
    assert read_picture(data, "notes.txt") == picture == read_picture(picture.image.data, "notes.txt")


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_a_photo_is_turned_upright(format, orientation):
    stored = quarters()
    stored.info["exif"] = exif_with_place(orientation).tobytes()
    data = saved(stored, format, exif=stored.info["exif"])
    assert_looks_like(read(data), ImageOps.exif_transpose(stored))


def test_damaged_metadata_does_not_cost_the_picture():
    assert_looks_like(read(saved(quarters(), "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")), quarters())


def after_the_pixels(chunk):
    return RED_PNG[:-12] + chunk + RED_PNG[-12:]


SECRET = PLACE.encode()
WITH_SECRETS = {
    **{f"{format} EXIF": saved(quarters(), format, exif=exif_with_place()) for format in FORMATS[:3]},
    **{f"{format} XMP": saved(quarters(), format, xmp=SECRET) for format in ("JPEG", "WEBP")},
    **{f"{format} comment": saved(quarters(), format, comment=SECRET) for format in ("JPEG", "GIF")},
    **{f"{format} profile": saved(quarters(), format, icc_profile=SECRET) for format in ("JPEG", "WEBP")},
    **{f"{format} trailing data": saved(quarters(), format) + SECRET for format in FORMATS},
    "a second JPEG": saved(quarters(), "JPEG") + phone_photo(),
    "late text": after_the_pixels(png_chunk(b"tEXt", b"Place\0" + SECRET)),
    "late EXIF": after_the_pixels(png_chunk(b"eXIf", exif_with_place().tobytes()[6:])),
    "an app's own chunk": after_the_pixels(png_chunk(b"prVt", SECRET)),
}


@pytest.mark.parametrize("kind", WITH_SECRETS)
def test_nothing_but_pixels_is_kept(kind):
    assert SECRET in WITH_SECRETS[kind]
    image = read_picture(WITH_SECRETS[kind], "a").image
    assert SECRET not in image.data
    assert all(key.startswith("jfif") for key in pixels_of(image).info)


def drawn_on_nothing(colour):
    pixels = Pillow.new("RGBA", (8, 8), (0, 0, 0, 0))
    pixels.paste((*colour, 255), (4, 0, 8, 8))
    return pixels


def with_clear_key(mode, clear, colour):
    pixels = Pillow.new(mode, (8, 8), clear)
    pixels.paste(Pillow.new(mode, (4, 8), colour), (4, 0))
    return saved(pixels, transparency=clear)


@pytest.mark.parametrize(
    ("data", "left", "right"),
    [
        (saved(drawn_on_nothing(RED)), WHITE, RED),
        (saved(drawn_on_nothing(RED), "GIF"), WHITE, RED),
        (saved(drawn_on_nothing(RED), "WEBP", lossless=True), WHITE, RED),
        (saved(drawn_on_nothing(RED).quantize()), WHITE, RED),
        (saved(drawn_on_nothing((0, 0, 0)).convert("LA")), WHITE, (0, 0, 0)),
        (saved(drawn_on_nothing(WHITE)), (48, 48, 48), WHITE),
        (saved(Pillow.new("RGBA", (8, 8), (0, 0, 0, 0))), WHITE, WHITE),
        (saved(Pillow.new("RGBA", (8, 8), (0, 0, 255, 128))), (127, 127, 255), (127, 127, 255)),
        (with_clear_key("RGB", GREEN, BLUE), WHITE, BLUE),
        (with_clear_key("I;16", 5, 0x4040), WHITE, (64, 64, 64)),
        (saved(Pillow.new("I;16", (8, 8), 0x8080)), (128, 128, 128), (128, 128, 128)),
        (saved(Pillow.new("1", (8, 8), 1)), WHITE, WHITE),
        (saved(Pillow.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"), RED, RED),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else None,
)
def test_colours_are_those_that_a_viewer_shows(data, left, right):
    pixels = read(data)
    assert pixels.getpixel((0, 0)) == pytest.approx(left, abs=2)
    assert pixels.getpixel((7, 0)) == pytest.approx(right, abs=2)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_colour_profile_is_applied(mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    data = saved(Pillow.new("RGB", (8, 8), RED).convert(mode), icc_profile=red_is_blue)
    assert read(data).getpixel((0, 0)) == pytest.approx(BLUE, abs=3)


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "MPO"])
def test_an_animation_gives_its_first_frame_and_a_note(format):
    data = saved(quarters(), format, save_all=True, append_images=[Pillow.new("RGB", (64, 32))])
    picture = read_picture(data, "wave")
    assert_looks_like(pixels_of(picture.image), quarters())
    is_a_photo_with_a_preview = format == "MPO"
    assert ["first frame" in note for note in picture.notes] == ([] if is_a_photo_with_a_preview else [True])


@pytest.mark.parametrize(
    ("format", "size", "kept"),
    [
        ("JPEG", (4032, 3024), (2309, 1732)),
        ("PNG", (400, 16_000), (200, 8000)),
        ("PNG", (9000, 1), (8000, 1)),
    ],
)
def test_a_large_picture_is_scaled_down_and_keeps_its_shape(format, size, kept):
    assert read(saved(Pillow.new("L", size, 99), format)).size == kept


def test_a_photo_that_came_as_a_png_is_kept_as_a_jpeg():
    grain = Pillow.fromarray(np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8))
    assert read(saved(grain)).format == "JPEG"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (png_that_claims(9000, 9000), "over 80 million pixels"),
        (png_that_claims(60_000, 60_000), "over 80 million pixels"),
        (png_that_claims(1, 70_000), "65,535 pixels long"),
        (b"GIF89a" + struct.pack("<HH", 65_535, 65_535) + saved(quarters(), "GIF")[10:], "million pixels"),
        (png_that_claims(8000, 8000)[:-20], "damaged or incomplete PNG"),
        (saved(quarters(), "JPEG")[:-40], "damaged or incomplete JPEG"),
        (saved(quarters(), "WEBP")[:40], "damaged or incomplete WebP"),
        (saved(quarters(), "TIFF"), "TIFF"),
        (saved(quarters(), "BMP"), "BMP"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"\0\0\0\x1cftypmif1\0\0\0\0mif1avifmiaf", "AVIF"),
        (b'<?xml version="1.0"?>\n<svg xmlns="x"/>', "SVG"),
        (b"<html>Not found</html>", "not a picture"),
        (b"", "empty"),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else None,
)
def test_a_refusal_names_the_true_cause(data, cause):
    with refused(cause):
        read_picture(data, "a.png")


def test_a_file_past_the_size_limit_is_refused():
    with refused("50 MB"):
        read_picture(RED_PNG.ljust(limits.MAX_MEGABYTES * 1_000_000 + 1), "a.png")


@pytest.mark.parametrize(
    "text", ["BMW makes cars, and has for years.", "GIF89a is a format.\n" * 9, "<svg/>"]
)
def test_text_that_starts_like_a_picture_is_none(text):
    assert not is_picture(text.encode())


@pytest.mark.parametrize("format", FORMATS)
def test_any_damage_gives_a_picture_or_a_sentence(format):
    draw = random.Random(0)
    whole = saved(quarters(), format, exif=exif_with_place(6))
    for _ in range(60):
        data = bytearray(whole)
        data[draw.randrange(len(data))] ^= 1 << draw.randrange(8)
        with suppress(CaesuraError):
            assert read(bytes(data)).mode == "RGB"


def test_base64_is_read_however_it_is_spelled_and_an_address_is_not():
    data = bytes(range(256))
    plain = as_base64(data)
    wrapped = f"{plain[:76]}\r\n{plain[76:]}"
    for_urls = plain.rstrip("=").replace("+", "-").replace("/", "_")
    for text in (plain, wrapped, for_urls, as_data_url(data), f"DATA:image/png;name=a;BASE64,{plain}"):
        assert bytes_in(text) == data
    assert [bytes_in(text) for text in ("https://example.com/a.png", "a.png", "größe")] == [None] * 3


def test_scanned_pages_are_told_from_text_and_given_as_pictures():
    scan = scanned_pdf("red", "lime", "blue")
    assert scanned_pages(scan, "a.pdf") == [1, 2, 3]
    assert scanned_pages(pdf_file(page_text("Rent"), "", PICTURE), "a.pdf") == [3]

    third, first = page_pictures(scan, "a.pdf", [3, 1])
    assert (third.name, pixels_of(third).height) == ("a.pdf, page 3", pytest.approx(2000, abs=1))
    assert pixels_of(third).getpixel((9, 9)) == pytest.approx(BLUE, abs=3)
    assert pixels_of(first).getpixel((9, 9)) == pytest.approx(RED, abs=3)
    with refused("has no page 4"):
        page_pictures(scan, "a.pdf", [4])
    with refused("could not be read as a PDF"):
        scanned_pages(b"%PDF-1.4", "a.pdf")


def test_a_stamp_does_not_hide_a_scan_and_a_logo_does_not_make_one():
    whole_page = f"q 600 0 0 780 0 0 cm {PICTURE} Q "
    stamp = page_text("Scanned with my phone")
    pages = whole_page + stamp, f"{PICTURE} {stamp}", whole_page + page_text("Recognised words. " * 5)
    assert scanned_pages(pdf_file(*pages), "a.pdf") == [1]


def test_a_scan_has_the_same_limit_on_pixels():
    scan = scanned_pdf("red").replace(b"/Width 210\n/Height 297", b"/Width 9999/Height 9999")
    with refused("Page 1 of a.pdf has over 80 million pixels"):
        page_pictures(scan, "a.pdf", [1])


def test_the_libraries_are_imported_only_when_used():
    program = "import sys, backend.cli; sys.exit(bool({'PIL', 'pypdfium2'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
