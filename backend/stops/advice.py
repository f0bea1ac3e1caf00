"""What an editor can tell people about a keyword before it surprises them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from backend.stops.budget import TimeBudget, TooSlowError
from backend.stops.folding import characters, fold, is_unspaced
from backend.stops.keyword import StopKeyword
from backend.stops.matcher import StopMatcher
from backend.stops.notation import visible
from backend.stops.patterns import is_quick_to_compile

# Advice is worked out while the user types, so it gives up rather than take long.
_SECONDS_A_PATTERN = 0.02
_CHARACTERS_FOR_RIVALS = 1_000  # each rival is tried on the keyword's whole text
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
    return cut_of(matcher, text, matcher.feed(text) + matcher.finish())


def cut_of(matcher: StopMatcher, text: str, shown: str) -> tuple[StopKeyword, Cut] | None:
    """For a matcher that was fed `text` and let `shown` through."""
    hit = matcher.hit
    if not hit:
        return None
    end = len(shown) + len(hit.dropped)
    return hit.keyword, Cut(text[: end - len(hit.matched)], hit.matched, text[end:])


class Adviser:
    """For one list. Each edit makes a new one, so it prepares little, and a question is one quick pass."""

    def __init__(self, keywords: Sequence[StopKeyword]) -> None:
        self._keywords = keywords
        self._folded = [fold(keyword.text, False) for keyword in keywords]
        self._warnings: dict[tuple[StopKeyword, int], str] = {}

    def warning(self, keyword: StopKeyword, place: int) -> str:
        """For `keyword` at this place in the list. A new keyword's place is the end."""
        if (keyword, place) not in self._warnings:
            self._warnings[keyword, place] = self._find_warning(keyword, place)
        return self._warnings[keyword, place]

    def is_duplicate(self, keyword: StopKeyword, place: int, besides: int = -1) -> bool:
        folded = fold(keyword.text, False)
        alike = [other for other, text in enumerate(self._folded[:place]) if text == folded]
        earlier = (self._keywords[other] for other in alike if other != besides)
        return any(other.enabled and _meaning(other) == _meaning(keyword) for other in earlier)

    def _find_warning(self, keyword: StopKeyword, place: int) -> str:
        if not keyword.enabled:
            return ""
        if self.is_duplicate(keyword, place):
            return "This keyword is already in the list."
        if keyword.match_case or keyword.whole_word:
            broader = replace(keyword, match_case=False, whole_word=False)
            if self.is_duplicate(broader, len(self._keywords), besides=place):
                return "The list has this keyword without options, which stops in the same places and more."
        if rival := self._always_first(keyword, place):
            return f"“{visible(rival.text)[:40]}” always stops the reply first."
        return "This is so short or common that it will cut most replies." if _cuts_most(keyword) else ""

    def _always_first(self, keyword: StopKeyword, place: int) -> StopKeyword | None:
        # A special token is matched whole, so nothing inside its spelling comes first.
        if keyword.regex or (keyword.text.startswith("<|") and keyword.text.endswith("|>")):
            return None
        # The surroundings that are worst for a rival: none that its whole-word test would like.
        edge = " " if keyword.whole_word else "x"
        most_rivals = max(3, _CHARACTERS_FOR_RIVALS // len(keyword.text))
        for rival in islice(self._rivals(keyword, place), most_rivals):
            found = find_cut([keyword, rival], f"{edge}{keyword.text}{edge}")
            ties = found and found[1].matched == keyword.text and rival.keep == keyword.keep
            if found and found[0] == rival and not ties:
                return rival
        return None

    def _rivals(self, keyword: StopKeyword, place: int) -> Iterator[StopKeyword]:
        """The other keywords that lie inside this one, in whatever letter case it is matched."""
        folded = fold(keyword.text, False)
        inside = [other for other, text in enumerate(self._folded) if text in folded and other != place]
        has_one_spelling = keyword.match_case or keyword.text.lower() == keyword.text.upper()
        for rival in (self._keywords[other] for other in inside):
            if rival.enabled and not rival.regex and (has_one_spelling or not rival.match_case):
                yield rival


def _meaning(keyword: StopKeyword) -> object:
    """Equal for keywords that stop in the same places."""
    text = keyword.text if keyword.regex else fold(keyword.text, keyword.match_case)
    return text, keyword.regex, keyword.match_case, keyword.whole_word, keyword.keep


@lru_cache(maxsize=1024)
def _cuts_most(keyword: StopKeyword) -> bool:
    if keyword.regex and not is_quick_to_compile(keyword.text):
        return False
    letters = characters(fold(keyword.text, False))
    is_letter = len(letters) == 1 and letters[0][0].isalpha() and not is_unspaced(letters[0][0])
    if is_letter and not (keyword.text.isascii() or keyword.whole_word):  # the samples are English
        return True
    matcher = StopMatcher([keyword], budget=TimeBudget(_SECONDS_A_PATTERN, seconds_a_character=0))
    cut = 0
    try:
        for reply in _ORDINARY_REPLIES:
            matcher.start_after("")
            matcher.feed(reply)
            matcher.finish()
            cut += matcher.hit is not None
    except TooSlowError:
        return False
    return cut >= 3
