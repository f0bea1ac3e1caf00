"""The memory of the key-value cache, which grows a page at a time. `kernels.pages` has a page's layout."""

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.kernels.pages import PAGE
from backend.engines.cpu.kernels.records import Address
from backend.engines.cpu.workspace import aligned_zeros
from backend.errors import out_of_memory_in_reply

Page = NDArray[np.uint8]


class PagedCache:
    def __init__(self, page_bytes: int) -> None:
        self._page_bytes = page_bytes
        self._pages: list[Page] = []
        self._page_table = np.zeros(0, np.int64)
        self.page_table_address: Address = 0

    @property
    def size(self) -> int:
        """The bytes that it holds now."""
        return len(self._pages) * self._page_bytes

    def size_for(self, length: int) -> int:
        return _pages_for(length) * self._page_bytes

    def grow(self, length: int) -> None:
        """Makes room for `length` positions."""
        while len(self._pages) * PAGE < length:
            self.use_pages([*self._pages, self._new_page()])

    def shrink(self, length: int) -> None:
        """Keeps a spare page, so that going back and forth over a page's end allocates nothing."""
        current_page = length // PAGE
        del self._pages[current_page + 2 :]

    def copy_pages(self, length: int) -> list[Page]:
        """Copies of the pages that hold the first `length` positions."""
        copies = []
        for page in self._pages[: _pages_for(length)]:
            copy = self._new_page()
            copy[:] = page
            copies.append(copy)
        return copies

    def use_pages(self, pages: list[Page]) -> None:
        self._page_table = np.array([page.ctypes.data for page in pages], np.int64)
        self.page_table_address = self._page_table.ctypes.data
        self._pages = pages

    def _new_page(self) -> Page:
        try:
            return aligned_zeros(self._page_bytes, np.uint8)
        except MemoryError as error:
            raise out_of_memory_in_reply() from error


def _pages_for(length: int) -> int:
    return (length + PAGE - 1) // PAGE
