"""From a picture's bytes, wherever they come from, to the picture that a chat keeps."""

from dataclasses import dataclass, replace

from backend.chat.parts import Image
from backend.documents.pictures.formats import Format, format_of
from backend.documents.pictures.limits import MAX_MEGABYTES
from backend.files import MEGABYTE, too_large, well_formed

_SHORTEST_HEADER = 13  # bytes, which is GIF's


@dataclass(frozen=True)
class Picture:
    """What the model is given, and sentences for the user on how the picture was read."""

    image: Image
    notes: tuple[str, ...] = ()


def read_picture(data: bytes, name: str) -> Picture:
    """Gives an upright, opaque PNG or JPEG in sRGB that holds nothing but pixels.

    The same bytes always give the same picture. Raises `CaesuraError` for any that cannot be used.
    """
    from backend.documents.pictures import decoding, encoding

    name = well_formed(name)
    with decoding.opened(data, name, _accepted_format(data, name)) as source:
        notes = []
        if decoding.is_animated(source):
            notes.append(f"{name} is an animation, of which only the first frame is used.")
        is_photo = source.format in ("JPEG", "MPO")
        pixels = decoding.as_shown(source)
    return Picture(encoding.encoded(pixels, name, is_photo), tuple(notes))


def checked(image: Image) -> Image:
    """For a picture in a file that claims to be ours. It passes the same limits as any other.

    One that we could have written stays exactly as it is, since a JPEG loses a little whenever it is saved.
    """
    from backend.documents.pictures import decoding

    its_format = _accepted_format(image.data, image.name)
    if len(image.data) >= _SHORTEST_HEADER:  # or it states no size, and there is nothing to decode
        with decoding.opened(image.data, image.name, its_format) as source:
            is_as_kept = decoding.is_as_kept(source)
        if not is_as_kept:
            return read_picture(image.data, image.name).image
    return replace(image, media_type=its_format.media_type)


def _accepted_format(data: bytes, name: str) -> Format:
    its_format = format_of(data, name)
    if len(data) > MAX_MEGABYTES * MEGABYTE:
        raise too_large(name, MAX_MEGABYTES)
    return its_format
