"""Markdown as a document, and as a web page's text."""

import time
from html.parser import HTMLParser

from PySide6.QtGui import QTextDocument

from backend.markdown import to_html
from gui.rendering.document import MarkdownDocument
from gui.rendering.long_lines import as_typed
from gui.theme import LIGHT


def settle(markdown, text):
    while markdown.is_provisional:
        time.sleep(0.001)
        markdown.show(text)


def rendered(*versions, width=680):
    """The document after it has been given each version in turn."""
    document = QTextDocument(documentMargin=0, textWidth=width)
    markdown = MarkdownDocument(document, LIGHT)
    markdown.set_width(width)
    for version in versions:
        markdown.show(version)
    settle(markdown, versions[-1])
    assert markdown.is_complete
    return document


def streamed(text, step=1):
    return rendered(*(text[:end] for end in range(0, len(text), step)), text)


def text_of(document):
    """With @ for a drawn formula, and | for the border of a cell."""
    return as_typed(document.toRawText()).translate({0xFFFC: "@", 0xFDD0: "|", 0xFDD1: "|"})


def page_text(markdown):
    parts = []
    parser = HTMLParser()
    parser.handle_data = parts.append
    parser.handle_starttag = lambda tag, _: parts.append("\n" if tag in ("br", "pre") else "")
    parser.feed(to_html(markdown))
    parser.close()
    return "".join(parts).replace("\u00a0", " ").strip("\n")
