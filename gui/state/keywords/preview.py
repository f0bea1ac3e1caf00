"""Tries keywords on text away from the window's thread, since a pattern can be slow."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backend import CaesuraError, StopKeyword, StopMatcher
from backend.stops.advice import Cut, cut_of
from gui.state.latest import LatestJob

LONGEST_TEXT = 10_000
MOST_REPLIES = 30
MOST_SECONDS = 3.0  # of processor time, for all the texts of one trial
_STEP = 32  # characters between two looks at the clock


@dataclass(frozen=True)
class Trial:
    cuts: list[tuple[StopKeyword, Cut]]
    tried: int
    error: str = ""
    is_whole: bool = True  # there was time for every text


class _GaveUpError(Exception):
    """The time is up, or a later key press has asked for another trial."""


class Trials(LatestJob[Trial]):
    def try_on(self, lists: list[Sequence[StopKeyword]], texts: list[str]) -> None:
        """Lists are tried one by one, so that the matcher for a long one is not built anew at each key."""

        def work() -> Trial:
            deadline = time.thread_time() + MOST_SECONDS
            return run_trial(lists, texts, lambda: self.wanted is work and time.thread_time() < deadline)

        self.start(work)


def run_trial(lists: list[Sequence[StopKeyword]], texts: list[str], may_go_on: Callable[[], bool]) -> Trial:
    matchers = [StopMatcher(keywords) for keywords in lists]
    cuts: list[tuple[StopKeyword, Cut]] = []
    for tried, text in enumerate(texts):
        try:
            found = [_cut(matcher, text[:LONGEST_TEXT], may_go_on) for matcher in matchers]
        except CaesuraError as error:
            return Trial([], tried, str(error))
        except _GaveUpError:
            too_long = "" if tried else "This takes too long to try; simplify the patterns, or try less text."
            return Trial(cuts, tried, too_long, is_whole=False)
        if any(found):
            cuts.append(min(filter(None, found), key=_ends_first_then_longest))
    return Trial(cuts, len(texts))


def _cut(matcher: StopMatcher, text: str, may_go_on: Callable[[], bool]) -> tuple[StopKeyword, Cut] | None:
    matcher.start_after("")
    shown = ""
    for start in range(0, len(text), _STEP):
        if matcher.hit:
            break
        if not may_go_on():
            raise _GaveUpError
        shown += matcher.feed(text[start : start + _STEP])
    return cut_of(matcher, text, shown + matcher.finish())


def _ends_first_then_longest(found: tuple[StopKeyword, Cut]) -> tuple[int, int]:
    _, cut = found
    return -len(cut.after), len(cut.before)
