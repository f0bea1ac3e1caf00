"""The one way in for whatever the user attaches: a document, a picture or a folder."""

from dataclasses import dataclass
from pathlib import Path

from backend.chat.parts import Attachment, Image
from backend.documents import pictures
from backend.documents.notes import page_list
from backend.documents.reading import ScanError, attachment_in, is_pdf, read_limited
from backend.files import well_formed
from backend.progress import Reporter


@dataclass(frozen=True)
class Reading:
    attachments: tuple[Attachment, ...] = ()
    images: tuple[Image, ...] = ()
    notes: tuple[str, ...] = ()  # for the user, on what the model does not get
    has_unread_scans: bool = False  # a model that sees could be given them


def read_path(path: Path, report: Reporter | None = None, *, sees: bool = False) -> Reading:
    """For a model that `sees`, a PDF's scanned pages become pictures. It raises if nothing can be read."""
    report = report or Reporter()
    if path.is_dir():
        from backend.documents.folders import Folder

        folder = Folder(path, report)
        files = folder.read()
        return Reading(tuple(file.attachment for file in files), notes=tuple(folder.notes()))

    name = well_formed(path.name)
    data = read_limited(path)
    if pictures.is_picture(data):
        picture = pictures.read_picture(data, name)
        return Reading(images=(picture.image,), notes=picture.notes)
    if sees and is_pdf(data, name):
        return _with_scans(data, name, report)
    file = attachment_in(data, name, report)
    return Reading((file.attachment,), notes=file.notes, has_unread_scans=file.has_scans)


def _with_scans(data: bytes, name: str, report: Reporter) -> Reading:
    scans = pictures.scanned_pages(data, name)
    shown = scans[: pictures.MOST_SCANNED_PAGES]
    try:
        file = attachment_in(data, name, report, shown_pages=shown)
        attachments, notes = [file.attachment], list(file.notes)
    except ScanError:
        if not shown:
            raise
        attachments, notes = [], []
        if unread := scans[len(shown) :]:
            notes.append(f"In {name}, the scans on {page_list(unread)} were not read.")

    if shown:
        limit = f", which is the most ({len(shown)}) for one file" if len(scans) > len(shown) else ""
        what = "go to the model as pictures" if len(shown) > 1 else "goes to the model as a picture"
        notes.insert(0, f"In {name}, {page_list(shown)} {what}{limit}.")
    return Reading(tuple(attachments), pictures.page_pictures(data, name, shown), tuple(notes))
