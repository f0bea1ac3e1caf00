"""Pictures as text, the way JSON and web pages hold them. Any other kind of address is never followed."""

import base64
import re

from backend.chat.parts import Image
from backend.documents.pictures.formats import MEDIA_TYPES

_DATA_URL = re.compile(r"\s*data:[^,]{0,200};base64,", re.IGNORECASE)
# Encoders wrap lines, leave the padding out, or use the alphabet for URLs.
_TO_PLAIN_BASE64 = str.maketrans("-_", "+/", " \t\r\n=")


def data_url(image: Image) -> str:
    """It is safe in an attribute or a link, whatever type a file has claimed for the picture."""
    media_type = image.media_type if image.media_type in MEDIA_TYPES else "application/octet-stream"
    return f"data:{media_type};base64,{base64.b64encode(image.data).decode()}"


def bytes_in(text: str) -> bytes | None:
    """What a data URL or bare Base64 spells. None for anything else, such as a web address."""
    start = _DATA_URL.match(text)
    letters = text[start.end() if start else 0 :].translate(_TO_PLAIN_BASE64)
    try:
        return base64.b64decode(letters + "=" * (-len(letters) % 4), validate=True)
    except ValueError:
        return None
