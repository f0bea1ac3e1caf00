"""Reads a file that the user wants the model to see."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from backend.chat.message import Attachment
from backend.errors import CaesuraError, brief
from backend.files import decode_text, read_bytes, well_formed

MAX_TEXT_MEGABYTES, MAX_PDF_MEGABYTES = 2, 50
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class AttachedFile:
    """What the model is given, and sentences for the user on how the file was read."""

    attachment: Attachment
    notes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.attachment.text


def read_attachment(path: Path) -> AttachedFile:
    is_pdf = read_bytes(path, None, 1024).lstrip().startswith(b"%PDF-")
    text = _pdf_text(path) if is_pdf else _plain_text(path)
    if not text.strip():
        hint = "a scan needs text recognition first" if is_pdf else "choose another file"
        raise CaesuraError(f"{path.name} holds no text; {hint}.")
    return AttachedFile(Attachment(well_formed(path.name), well_formed(re.sub(r"\r\n?", "\n", text))))


def _plain_text(path: Path) -> str:
    binary = CaesuraError(f"{path.name} is not text or a PDF; attach a text, code or PDF file.")
    start = read_bytes(path, None, 4096)
    try:
        text = decode_text(read_bytes(path, MAX_TEXT_MEGABYTES), path.name)
    except CaesuraError:
        if _CONTROL_CHARACTERS.search(start.decode("latin-1")) and start[:2] not in (
            b"\xff\xfe",
            b"\xfe\xff",
        ):
            raise binary from None
        raise
    if _CONTROL_CHARACTERS.search(text):
        raise binary
    return text


def _pdf_text(path: Path) -> str:
    from io import BytesIO

    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    data, pages, length = read_bytes(path, MAX_PDF_MEGABYTES), [], 0
    try:
        for page in PdfReader(BytesIO(data)).pages:
            pages.append(page.extract_text())
            if (length := length + len(pages[-1])) > MAX_TEXT_MEGABYTES * 1_000_000:
                break
        else:
            return "\n\n".join(pages)
    except FileNotDecryptedError as error:
        raise CaesuraError(f"{path.name} is locked with a password; save an unlocked copy.") from error
    except Exception as error:  # a damaged PDF fails in many ways
        raise CaesuraError(
            f"{path.name} could not be read as a PDF ({brief(error)}); save it again."
        ) from error
    raise CaesuraError(f"{path.name} has over {MAX_TEXT_MEGABYTES} MB of text; attach a part of it.")
