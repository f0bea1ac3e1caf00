"""The memory of the keys and values, which grows a page at a time. `kernels.pages` has a page's layout."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.cache_layout import Group
from backend.engines.cpu.kernels.pages import PAGE
from backend.engines.cpu.kernels.records import Address
from backend.engines.cpu.workspace import aligned_zeros
from backend.errors import out_of_memory_in_reply

Page = NDArray[np.uint8]
Pages = dict[int, Page]  # by number; page n holds the positions from n * PAGE on

SLACK = 256  # so many tokens can be taken back from the end of a step, even in a sliding layer


class PagedCache:
    """A sliding layer lets go of the pages that its window has left, unless a marked length needs them.

    Caches with the same beginning share its pages. Whoever writes to a shared page copies it first.
    """

    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = [_GroupPages(group) for group in groups]
        self._sliding = [group for group in self._groups if group.window]
        self._page_tables = np.zeros(len(groups), np.int64)
        self.tables_address: Address = self._page_tables.ctypes.data

    @property
    def slides(self) -> bool:
        return bool(self._sliding)

    @property
    def size(self) -> int:
        """The bytes that it holds now."""
        return sum(len(group.pages) * group.page_bytes for group in self._groups)

    @property
    def bytes_per_token(self) -> float:
        """Of the layers that never let go of a page."""
        return sum(group.page_bytes for group in self._groups if not group.window) / PAGE

    def size_up_to(self, length: int) -> int:
        return sum(len(group.pages_up_to(length)) * group.page_bytes for group in self._groups)

    def size_of_windows(self, length: int) -> int:
        """The most bytes that a mark at this length keeps from being let go."""
        return sum(len(group.needed_at(length)) * group.page_bytes for group in self._sliding)

    def reaches(self, length: int) -> bool:
        """Whether it still holds all that the token after the first `length` would see."""
        return all(number in group.pages for group in self._sliding for number in group.needed_at(length))

    def has_all_pages_for(self, length: int) -> bool:
        """Like `reaches`, for pages from elsewhere: it also checks the layers that never let go of any."""
        return all(number in group.pages for group in self._groups for number in group.needed_at(length))

    def grow(self, length: int, new_length: int, marked: Sequence[int]) -> None:
        """Makes room for a step. Afterwards it still reaches `length`, and each of the `marked` lengths."""
        written = range(length // PAGE, _pages_for(new_length))
        if all(group.owns(number) for group in self._groups for number in written):
            return

        for group in self._sliding:
            group.let_go_before(min(length, new_length - SLACK), marked)
        self._use([group.with_own_pages(written) for group in self._groups])
        for group in self._groups:
            group.shared.difference_update(written)

    def shrink(self, length: int) -> None:
        """Keeps a spare page, so that going back and forth over a page's end allocates nothing."""
        for group in self._groups:
            group.pages = group.pages_up_to(length + PAGE + 1)

    def share_pages(self, length: int) -> list[Pages]:
        """For each group, the pages that it has of the first `length` positions. They never change again."""
        pages_of_groups = [group.pages_up_to(length) for group in self._groups]
        for group, pages in zip(self._groups, pages_of_groups, strict=True):
            group.shared.update(pages)
        return pages_of_groups

    def use_shared_pages(self, pages_of_groups: list[Pages]) -> None:
        self._use([dict(pages) for pages in pages_of_groups])
        for group in self._groups:
            group.shared = set(group.pages)

    def _use(self, pages_of_groups: list[Pages]) -> None:
        for index, (group, pages) in enumerate(zip(self._groups, pages_of_groups, strict=True)):
            group.use(pages)
            self._page_tables[index] = group.table.ctypes.data


class _GroupPages:
    def __init__(self, group: Group) -> None:
        self.window = group.window
        self.page_bytes = group.page_bytes
        self.pages: Pages = {}
        self.table = np.zeros(0, np.int64)  # the address of each page; only those in `pages` may be used
        self.shared: set[int] = set()  # the numbers of the pages that another cache may have too

    def owns(self, number: int) -> bool:
        return number in self.pages and number not in self.shared

    def needed_at(self, length: int) -> range:
        """The numbers of the pages in which the token after the first `length` sees earlier ones."""
        first_seen = max(0, length + 1 - self.window) if self.window else 0
        return range(first_seen // PAGE, _pages_for(length))

    def pages_up_to(self, length: int) -> Pages:
        return {number: page for number, page in self.pages.items() if number * PAGE < length}

    def let_go_before(self, length: int, marked: Sequence[int]) -> None:
        first_kept = self.needed_at(length).start
        for_marks = {number for mark in marked for number in self.needed_at(mark)}
        for number in list(self.pages):
            if number < first_kept and number not in for_marks:
                del self.pages[number]

    def with_own_pages(self, numbers: range) -> Pages:
        pages = dict(self.pages)
        for number in numbers:
            if number not in pages:
                pages[number] = allocate(self.page_bytes)
            elif number in self.shared:
                pages[number] = copy_of(pages[number])
        return pages

    def use(self, pages: Pages) -> None:
        table = np.zeros(max(pages, default=-1) + 1, np.int64)
        table[list(pages)] = [page.ctypes.data for page in pages.values()]
        self.table = table
        self.pages = pages


def allocate(size: int) -> NDArray[np.uint8]:
    try:
        return aligned_zeros(size, np.uint8)
    except MemoryError as error:
        raise out_of_memory_in_reply() from error


def copy_of(memory: NDArray[np.uint8]) -> NDArray[np.uint8]:
    copy = allocate(memory.nbytes)
    copy[:] = memory
    return copy


def _pages_for(length: int) -> int:
    return (length + PAGE - 1) // PAGE
