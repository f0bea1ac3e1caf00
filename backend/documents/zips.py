"""Tells the documents that are zips apart, by their members."""

import zipfile
from io import BytesIO

from backend.documents.archives import DAMAGE, damaged
from backend.documents.notes import Extract
from backend.progress import Reporter

_OPEN_SPREADSHEET = b"application/vnd.oasis.opendocument.spreadsheet"


def read(data: bytes, name: str, report: Reporter) -> Extract:
    """Refuses a zip that is no document that can be read."""
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            members = set(archive.namelist())
            if "META-INF/container.xml" in members:
                from backend.documents import epub

                return epub.read(archive, name, report)
            if "xl/workbook.xml" in members or _media_type(archive).startswith(_OPEN_SPREADSHEET):
                from backend.documents import spreadsheets

                return spreadsheets.read(data, name, archive)
    except DAMAGE as error:
        raise damaged(name, error) from error

    from backend.documents.word import document

    return document.read(data, name)


def _media_type(archive: zipfile.ZipFile) -> bytes:
    if "mimetype" not in archive.namelist():
        return b""
    with archive.open("mimetype") as file:
        return file.read(len(_OPEN_SPREADSHEET))
