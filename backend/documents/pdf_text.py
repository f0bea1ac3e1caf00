"""A PDF page's text. PDFium reads it ten times as fast as pypdf, and finds the spaces in tight lines."""

from contextlib import closing, suppress

from pypdf import PageObject
from pypdfium2 import PdfDocument, PdfiumError

from backend.documents.pictures.pdf_pages import PDFIUM_LOCK, is_scan

_HYPHEN_AT_LINE_END = "\ufffe"  # PDFium's mark, in the place of the hyphen and the line end


class PageTexts:
    def __init__(self, data: bytes) -> None:
        self._document: PdfDocument | None = None
        with PDFIUM_LOCK, suppress(PdfiumError):  # pypdf may mend the damage, or will name it
            self._document = PdfDocument(data)

    def of(self, page: PageObject, number: int, page_count: int) -> str:
        """pypdf reads a page on which PDFium finds nothing, since only pypdf tells damage from a blank."""
        return self._by_pdfium(number, page_count) or page.extract_text()

    def is_scan(self, number: int) -> bool:
        with PDFIUM_LOCK, suppress(PdfiumError):
            if self._document is not None:
                with closing(self._document[number - 1]) as page:
                    return is_scan(page)
        return False

    def close(self) -> None:
        if self._document is not None:
            with PDFIUM_LOCK:
                self._document.close()

    def _by_pdfium(self, number: int, page_count: int) -> str:
        with PDFIUM_LOCK, suppress(PdfiumError):
            # In a damaged file, the two may not find the same pages.
            if self._document is not None and len(self._document) == page_count:
                with closing(self._document[number - 1]) as page, closing(page.get_textpage()) as text:
                    return str(text.get_text_range()).replace(_HYPHEN_AT_LINE_END, "-\n")
        return ""
