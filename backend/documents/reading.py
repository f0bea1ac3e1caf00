"""Tells a file's format from its content, and hands it to that format's reader."""

from dataclasses import dataclass
from pathlib import Path

from backend.chat.parts import Attachment
from backend.documents import other_formats, plain_text
from backend.documents.limits import MAX_DOCUMENT_MEGABYTES
from backend.documents.notes import Extract
from backend.errors import CaesuraError
from backend.files import MEGABYTE, normalize_line_ends, read_first_bytes, too_large, well_formed

_MAX_BYTES = MAX_DOCUMENT_MEGABYTES * MEGABYTE
_PDF_HEADER_WITHIN = 1024  # bytes

# How the files of each format start.
_PDF = b"%PDF-"
_ZIP = b"PK\x03\x04"
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_RICH_TEXT = b"{\\rtf1"


@dataclass(frozen=True)
class AttachedFile:
    """What the model is given, and sentences for the user on how the file was read."""

    attachment: Attachment
    notes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.attachment.text


def read_attachment(path: Path) -> AttachedFile:
    """Raises `CaesuraError` for a file that gives no text."""
    name = well_formed(path.name)
    if path.is_dir():
        raise CaesuraError(f"{name or path} is a folder; attach the files in it.")

    # One byte past the limit shows that a file is over it. Which limit to name depends on the format.
    data = read_first_bytes(path, _MAX_BYTES + 1)
    extract = _extract(data, name)
    if not extract.text.strip():
        way_out = "a scan needs text recognition first" if extract.has_pictures else "choose another file"
        raise CaesuraError(f"{name} holds no text; {way_out}.")

    text = well_formed(normalize_line_ends(extract.text))
    return AttachedFile(Attachment(name, text), tuple(extract.notes))


def _extract(data: bytes, name: str) -> Extract:
    """The readers for documents are imported only when needed, as their libraries are slow to load."""
    if _is_pdf(data, name):
        from backend.documents import pdf

        _check_document_size(data, name)
        return pdf.read(data, name)
    if data.startswith(_ZIP):
        from backend.documents.word import document

        _check_document_size(data, name)
        return document.read(data, name)
    if data.startswith(_OFFICE_CONTAINER):
        raise other_formats.of_office_container(name, data)
    if data.startswith(_RICH_TEXT):
        raise other_formats.of_format(name, ".rtf")
    extract = plain_text.read(data, name)
    if extract is None:
        raise other_formats.of_binary(name)
    return extract


def _is_pdf(data: bytes, name: str) -> bool:
    """A PDF may have other bytes before its header, but so may a text about PDFs."""
    start = data[:_PDF_HEADER_WITHIN]
    if start.lstrip().startswith(_PDF):
        return True
    return _PDF in start and name.lower().endswith(".pdf")


def _check_document_size(data: bytes, name: str) -> None:
    if len(data) > _MAX_BYTES:
        raise too_large(name, MAX_DOCUMENT_MEGABYTES)
