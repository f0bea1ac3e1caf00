"""What an editor can tell people about a keyword before it surprises them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from backend.errors import CaesuraError
from backend.stops.folding import fold, is_unspaced
from backend.stops.keyword import StopKeyword
from backend.stops.matcher import StopMatcher
from backend.stops.notation import visible

_ORDINARY_REPLIES = (
    "Sure, here is a short answer to your question. It is an easy thing to do, and you can start today.",
    "The city lies on a wide river in the north of the country, and is known for its bridges and markets.",
    "I'm sorry to hear that. If you can tell me a little more, there may be something that we could try.",
    "One morning a small fox went into the forest to look for food. She had never been so far from her home.",
)


@dataclass(frozen=True)
class Cut:
    before: str
    matched: str
    after: str


def find_cut(keywords: Sequence[StopKeyword], text: str) -> tuple[StopKeyword, Cut] | None:
    """Raises `CaesuraError` for a pattern that is too slow."""
    matcher = StopMatcher(keywords)
    shown = matcher.feed(text) + matcher.finish()
    if not (hit := matcher.hit):
        return None
    end = len(shown) + len(hit.dropped)
    return hit.keyword, Cut(text[: end - len(hit.matched)], hit.matched, text[end:])


class Adviser:
    """For one list. A question costs the length of its keyword, however long the list is."""

    def __init__(self, keywords: Sequence[StopKeyword]) -> None:
        self._keywords = keywords
        self._places: dict[object, list[int]] = defaultdict(list)
        for place, keyword in enumerate(keywords):
            if keyword.enabled:
                self._places[_key(keyword)].append(place)
        self._lengths = {len(key) for key in self._places if isinstance(key, tuple)}

    def warning(self, keyword: StopKeyword, place: int) -> str:
        """For `keyword` at this place in the list. A new keyword's place is the end."""
        if not keyword.enabled:
            return ""
        if self.is_duplicate(keyword, place):
            return "This keyword is already in the list."
        broader = replace(keyword, match_case=False, whole_word=False)
        if broader != keyword and self.is_duplicate(broader, len(self._keywords), besides=place):
            return "The list has this keyword without options, which stops in the same places and more."
        if rival := self._always_first(keyword, place):
            return f"“{visible(rival.text)[:40]}” always stops the reply first."
        return "This is so short or common that it will cut most replies." if _cuts_most(keyword) else ""

    def is_duplicate(self, keyword: StopKeyword, place: int, besides: int = -1) -> bool:
        earlier = (other for other in self._places.get(_key(keyword), ()) if besides != other < place)
        return any(_means_the_same(keyword, self._keywords[other]) for other in earlier)

    def _always_first(self, keyword: StopKeyword, place: int) -> StopKeyword | None:
        # A special token is matched whole, so nothing inside its spelling comes first.
        if keyword.regex or (keyword.text.startswith("<|") and keyword.text.endswith("|>")):
            return None
        units = fold(keyword.text)
        parts = {
            units[start : start + size] for size in self._lengths for start in range(len(units) - size + 1)
        }
        inside = sorted(other for part in parts for other in self._places.get(part, ()) if other != place)
        # The surroundings that are worst for a rival: none that its whole-word test would like.
        edge = " " if keyword.whole_word else "x"
        for rival in (self._keywords[other] for other in inside):
            if rival.match_case and not keyword.match_case and keyword.text.lower() != keyword.text.upper():
                continue
            found = find_cut([keyword, rival], f"{edge}{keyword.text}{edge}")
            ties = found and found[1].matched == keyword.text and rival.keep == keyword.keep
            if found and found[0] == rival and not ties:
                return rival
        return None


def _key(keyword: StopKeyword) -> object:
    return keyword.text if keyword.regex else fold(keyword.text)


def _means_the_same(first: StopKeyword, second: StopKeyword) -> bool:
    same_options = all(
        getattr(first, name) == getattr(second, name) for name in ("match_case", "whole_word", "keep")
    )
    return same_options and (not first.match_case or fold(first.text, True) == fold(second.text, True))


@lru_cache(maxsize=1024)
def _cuts_most(keyword: StopKeyword) -> bool:
    units = fold(keyword.text)
    is_letter = len(units) == 1 and units[0][0].isalpha() and not is_unspaced(units[0][0])
    if is_letter and not (keyword.text.isascii() or keyword.whole_word):  # the samples are English
        return True
    try:
        return sum(find_cut([keyword], reply) is not None for reply in _ORDINARY_REPLIES) >= 3
    except CaesuraError:
        return False
