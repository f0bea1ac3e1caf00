"""A chat as a PDF, printed from the HTML of its export. It may be called on any thread."""

from html import escape
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QSize, Qt, QUrl
from PySide6.QtGui import QImage, QPageLayout, QPdfWriter, QTextCursor, QTextDocument

from backend import CaesuraError, Chat
from backend.chat.parts import Image
from backend.files import write_bytes
from backend.transcripts.documents.html import body_of, heading_of
from backend.transcripts.sections import sections_of
from gui.rendering.html_parts import parts_of

_STYLE = """
body { font-size: 10pt; color: black; }
/* A speaker's name has a background, which no heading within a message can get, so none can pose as one. */
h4 { margin-top: 18px; margin-bottom: 0; }
.user, .assistant, .system { background-color: #e4e2f8; }
.reasoning, .file { background-color: #f2f2f4; color: #62626d; }
blockquote { margin-left: 40px; color: #62626d; }
small { color: #62626d; font-weight: 400; }
.language { margin-top: 8px; margin-bottom: 0; }
.language + pre { margin-top: 0; }
pre { background-color: #f2f2f4; white-space: pre-wrap; }
table { border-collapse: collapse; margin-top: 8px; }
th, td { border: 1px solid #d0d0d7; padding: 4px; }
"""
_PICTURE_ROOM = QSize(450, 550)  # in the page's own pixels
_PICTURE_SHARPNESS = 3  # a picture's pixels to one of those


class _Document(QTextDocument):
    def loadResource(self, _kind: int, _name: QUrl | str) -> None:
        """Nothing that a message names is ever loaded."""


def save_pdf(chat: Chat, path: Path) -> None:
    title, *sections = sections_of(chat)
    html = [f"<body><h2>{escape(title.text)}</h2>"]
    pictures: dict[str, QImage] = {}  # by the names that the HTML gives them
    for section in sections:
        body = _picture_body(section.image, pictures) if section.image else body_of(section)
        html.append(f'<h4 class="{section.kind}">{heading_of(section)}</h4>{body}')
    html.append("</body>")

    document = _document_of("".join(html), pictures)
    write_bytes(path, [_printed(document, title.text)])


def _picture_body(image: Image, pictures: dict[str, QImage]) -> str:
    """Adds the picture to `pictures`."""
    from gui.pictures import fitted

    room = _PICTURE_ROOM * _PICTURE_SHARPNESS
    try:
        pixels = fitted(image, room.width(), room.height())
    except CaesuraError as error:
        return f"<p>{escape(str(error))}</p>"
    name = f"picture:{len(pictures)}"
    pictures[name] = pixels
    size = pixels.size().scaled(pixels.size().boundedTo(_PICTURE_ROOM), Qt.AspectRatioMode.KeepAspectRatio)
    return f'<p><img src="{name}" width="{size.width()}" height="{size.height()}"></p>'


def _document_of(html: str, pictures: dict[str, QImage]) -> QTextDocument:
    document = _Document()
    document.setDefaultStyleSheet(_STYLE)
    document.setUndoRedoEnabled(False)
    parts = parts_of(html)
    document.setHtml(next(parts))
    for name, pixels in pictures.items():
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), pixels)
    cursor = QTextCursor(document)
    for part in parts:
        _append(cursor, part)
    return document


def _append(cursor: QTextCursor, html: str) -> None:
    """Qt merges the first paragraph that is inserted into the last one of the document.

    So a paragraph of one letter goes first, and that letter is then removed.
    """
    cursor.movePosition(QTextCursor.MoveOperation.End)
    letter_position = cursor.position()
    cursor.insertHtml(html.replace("<body>", "<body><p>x</p>", 1))
    cursor.setPosition(letter_position)
    cursor.deleteChar()


def _printed(document: QTextDocument, title: str) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setPageMargins(QMarginsF(), QPageLayout.Unit.Millimeter)  # printing adds its own, and page numbers
    document.print_(writer)
    return bytes(buffer.data().data())
