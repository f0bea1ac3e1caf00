"""Tries keywords on text away from the window's thread, since a pattern can be slow."""

from collections.abc import Sequence
from dataclasses import dataclass

from backend import CaesuraError, StopKeyword
from backend.stops.advice import Cut, find_cut
from gui.state.latest import LatestJob

LONGEST_TEXT = 10_000
MOST_REPLIES = 30


@dataclass(frozen=True)
class Trial:
    cuts: list[tuple[StopKeyword, Cut]]
    tried: int
    error: str = ""


class Trials(LatestJob[Trial]):
    def try_on(self, lists: list[Sequence[StopKeyword]], texts: list[str]) -> None:
        """Lists are tried one by one, so that the matcher for a long one is not built anew at each key."""

        def work() -> Trial:
            try:
                found = [_first_cut(lists, text[:LONGEST_TEXT]) for text in texts if self.wanted is work]
            except CaesuraError as error:
                return Trial([], len(texts), str(error))
            return Trial(list(filter(None, found)), len(texts))

        self.start(work)


def _first_cut(lists: list[Sequence[StopKeyword]], text: str) -> tuple[StopKeyword, Cut] | None:
    cuts = filter(None, (find_cut(keywords, text) for keywords in lists))
    return min(cuts, key=lambda found: (-len(found[1].after), len(found[1].before)), default=None)
