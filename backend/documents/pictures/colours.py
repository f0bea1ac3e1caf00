"""Brings every way of storing colours to opaque 8-bit sRGB, which is what models are trained on."""

from io import BytesIO

import numpy as np
from PIL import Image as Pillow
from PIL import ImageCms, ImageStat

_WHITE = (255, 255, 255)
_DARK_GREY = (48, 48, 48)
_TOO_LIGHT_FOR_WHITE = 225  # a mean brightness, of 255


def in_plain_mode(source: Pillow.Image) -> Pillow.Image:
    """In L, LA, RGB, RGBA or CMYK, which can all be scaled smoothly."""
    if source.mode.startswith("I"):
        return _from_16_bit_grey(source)
    if source.mode == "CMYK":
        return source
    mode = "L" if source.mode in ("1", "L", "LA") else "RGB"
    if source.has_transparency_data:
        mode += "A"
    return source if source.mode == mode else source.convert(mode)


def _from_16_bit_grey(source: Pillow.Image) -> Pillow.Image:
    """Pillow's own conversion clips such values, which turns nearly all of the picture white."""
    values = np.asarray(source)
    grey = Pillow.fromarray((values >> 8).astype(np.uint8))
    if "transparency" in source.info:
        grey.putalpha(Pillow.fromarray(values != source.info["transparency"]))
    return grey


def opaque_srgb(pixels: Pillow.Image, profile: bytes | None) -> Pillow.Image:
    if not pixels.mode.endswith("A"):
        return _in_srgb(pixels, profile)
    alpha = pixels.getchannel("A")
    coloured = _in_srgb(pixels.convert(pixels.mode.removesuffix("A")), profile)
    backdrop = Pillow.new("RGB", pixels.size, _backdrop_for(coloured, alpha))
    return Pillow.composite(coloured, backdrop, alpha)


def _in_srgb(pixels: Pillow.Image, profile: bytes | None) -> Pillow.Image:
    """Like a viewer, it ignores a profile that is damaged or made for other colours."""
    if not profile:
        return pixels.convert("RGB")
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(BytesIO(profile), srgb, pixels.mode, "RGB")
    except ImageCms.PyCMSError:
        return pixels.convert("RGB")
    return transform.apply(pixels)


def _backdrop_for(coloured: Pillow.Image, alpha: Pillow.Image) -> tuple[int, int, int]:
    """White, unless what is drawn would vanish on it, as a white logo would."""
    (brightness,) = ImageStat.Stat(coloured.convert("L"), mask=alpha).mean
    return _DARK_GREY if brightness > _TOO_LIGHT_FOR_WHITE else _WHITE
