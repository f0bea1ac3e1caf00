"""Keeps the marks of a cache that cannot be cropped. Each holds a copy of a state, so there are few."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Generic, Protocol, TypeVar

from backend.errors import lacks_memory
from backend.weights.memory import FEWEST_MARKS, MOST_MARK_BYTES, MOST_MARKS

_MOST_PASSING = 2
# The last message and a draft after it have this many lasting marks. Those of earlier turns give way first.
_LATEST_MARKS = 7


class _HasSize(Protocol):
    @property
    def size(self) -> int:
        """In bytes."""


State = TypeVar("State", bound=_HasSize)


class Marks(Generic[State]):
    """For each marked length, what the engine needs to go back to it. A state must never change."""

    def __init__(self) -> None:
        self._states: dict[int, State] = {}
        self._passing: set[int] = set()

    def __contains__(self, length: int) -> bool:
        return length in self._states

    def __getitem__(self, length: int) -> State:
        return self._states[length]

    def is_passing(self, length: int) -> bool:
        return length in self._passing

    def states(self) -> Iterator[State]:
        return iter(self._states.values())

    @property
    def size(self) -> int:
        return sum(state.size for state in self.states())

    def add(self, length: int, copy_state: Callable[[], State], passing: bool = False) -> None:
        """Calls `copy_state` only if the mark is new. The empty cache needs none."""
        if length in self._states and not passing:
            self._passing.discard(length)
        if length in self._states or length == 0:
            return

        if passing and len(self._passing) == _MOST_PASSING:
            self._forget(min(self._passing))  # first, so that the copy can take its memory
        try:
            self._states[length] = copy_state()
        except Exception as error:
            if lacks_memory(error):
                return  # a mark only saves time, so the reply goes on without it
            raise
        if passing:
            self._passing.add(length)

        while self._is_over_budget():
            self._forget(self._least_useful())

    def nearest(self, length: int) -> int:
        """The last marked length that is not after `length`, or 0."""
        return max((marked for marked in self._states if marked <= length), default=0)

    def discard(self, length: int) -> None:
        if length in self._states:
            self._forget(length)

    def drop_after(self, length: int) -> None:
        for marked in list(self._states):
            if marked > length:
                self._forget(marked)

    def copy(self, convert: Callable[[State], State] | None = None) -> "Marks[State]":
        """It shares the states with these marks, unless `convert` makes others of them."""
        marks: Marks[State] = Marks()
        for length, state in self._states.items():
            marks._states[length] = convert(state) if convert else state
        marks._passing = set(self._passing)
        return marks

    def _forget(self, length: int) -> None:
        del self._states[length]
        self._passing.discard(length)

    def _is_over_budget(self) -> bool:
        count = len(self._states)
        return count > MOST_MARKS or (count > FEWEST_MARKS and self.size > MOST_MARK_BYTES)

    def _least_useful(self) -> int:
        """A mark saves reading the tokens since the mark before. The further back, the less it is used."""
        lasting = sorted(self._states.keys() - self._passing)
        candidates = lasting[:-_LATEST_MARKS]
        if not candidates and len(self._passing) > 1:
            return min(self._passing)

        # A passing mark will soon be gone, so it takes nothing from the worth of the others.
        worth = {}
        for before, length in pairwise([0, *lasting]):
            tokens_since = lasting[-1] - length
            worth[length] = (length - before) / (1 + tokens_since)
        return min(candidates or lasting, key=worth.__getitem__)
