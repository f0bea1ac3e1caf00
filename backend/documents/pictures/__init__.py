"""Reads pictures for a model to see (docs/pictures.md). Pillow and PDFium are imported when first needed."""

from backend.documents.pictures.formats import is_picture
from backend.documents.pictures.limits import MOST_PICTURES, MOST_SCANNED_PAGES
from backend.documents.pictures.pdf_pages import page_pictures, scanned_pages
from backend.documents.pictures.reading import Picture, read_picture

__all__ = [
    "MOST_PICTURES",
    "MOST_SCANNED_PAGES",
    "Picture",
    "is_picture",
    "page_pictures",
    "read_picture",
    "scanned_pages",
]
