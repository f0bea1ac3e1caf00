"""A chat as a PDF. It is safe on any thread."""

from html import escape
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QUrl
from PySide6.QtGui import QPageLayout, QPdfWriter, QTextCursor, QTextDocument

from backend import Chat
from backend.files import write_bytes
from backend.transcripts.documents.html import body_of, heading_of
from backend.transcripts.documents.sections import sections_of
from gui.rendering.html_parts import parts_of

_STYLE = """
body { font-size: 10pt; color: black; }
/* Markdown cannot make a band, so a message's own headings cannot pose as a speaker. */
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


class _Document(QTextDocument):
    def loadResource(self, _kind: int, _name: QUrl | str) -> None:
        """Nothing that a message names is ever loaded."""


def save_pdf(chat: Chat, path: Path) -> None:
    title, *sections = sections_of(chat)
    document = _Document()
    buffer = QBuffer()
    document.setDefaultStyleSheet(_STYLE)
    parts = (f'<h4 class="{part.kind}">{heading_of(part)}</h4>{body_of(part)}' for part in sections)
    html = f"<body><h2>{escape(title.text)}</h2>{''.join(parts)}</body>"
    _fill(document, html)
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title.text)
    writer.setPageMargins(QMarginsF(), QPageLayout.Unit.Millimeter)  # printing adds its own, and page numbers
    document.print_(writer)
    write_bytes(path, [bytes(buffer.data().data())])


def _fill(document: QTextDocument, html: str) -> None:
    parts = parts_of(html)
    document.setUndoRedoEnabled(False)
    document.setHtml(next(parts))
    cursor = QTextCursor(document)
    for part in parts:
        cursor.movePosition(QTextCursor.MoveOperation.End)
        end = cursor.position()
        # Qt joins what comes first to the document's last paragraph, so a letter goes first, and is removed.
        cursor.insertHtml(part.replace("<body>", "<body><p>x</p>", 1))
        cursor.setPosition(end)
        cursor.deleteChar()
