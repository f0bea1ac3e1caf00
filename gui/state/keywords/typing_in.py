"""Turns what is typed or pasted in a keyword's field into keywords.

A field has one line, so it shows line breaks, tabs and spaces at its edges as symbols.
"""

from backend import StopKeyword
from backend.stops.keyword import check_count, distinct_keywords
from backend.stops.lists import quoted
from backend.stops.notation import from_editable
from gui.state.keywords.stop_list import StopList

_SYMBOLS_AS_CHARACTERS = str.maketrans({"↵": "\n", "⇥": "\t", "␍": "\r", "␣": " "})
_SYMBOLS_AS_PATTERNS = str.maketrans({"↵": r"\n", "⇥": r"\t", "␍": r"\r", "␣": " "})


def read_typed(text: str, is_pattern: bool) -> str:
    """In a plain keyword, escapes such as \\n are read too. In a pattern, they are left to the pattern."""
    return text.translate(_SYMBOLS_AS_PATTERNS) if is_pattern else from_editable(text)


def typed_keyword(text: str, is_pattern: bool) -> StopKeyword:
    """Raises `CaesuraError` for one that cannot be used."""
    return StopKeyword(read_typed(text, is_pattern), regex=is_pattern)


class NewKeywords:
    """What is typed to be added. If that looks like a list, the user is offered to add each of its items."""

    def __init__(self, stops: StopList) -> None:
        self._stops = stops
        self.offered: list[str] = []
        self.can_keep_whole = True  # False for a paste that was too long to go into the field
        self._has_pasted_lines = False  # a line break that was typed belongs to the keyword
        self._is_offer_declined = False

    def note_text(self, text: str, is_pattern: bool, just_pasted_lines: bool) -> None:
        by_lines = self._has_pasted_lines or just_pasted_lines
        listed = _keywords_listed_in(text, is_pattern, by_lines)
        self._has_pasted_lines = by_lines and bool(listed)
        if just_pasted_lines or not text:
            self._is_offer_declined = False
        self.offered = [] if self._is_offer_declined else listed
        self.can_keep_whole = True

    def note_long_paste(self, text: str, is_pattern: bool) -> None:
        self.offered = _keywords_listed_in(text, is_pattern, by_lines=True)
        self.can_keep_whole = False

    def decline_offer(self, text: str, is_pattern: bool) -> None:
        """No offer is made again until the field is emptied, or more lines are pasted."""
        self._is_offer_declined = True
        self.note_text(text, is_pattern, just_pasted_lines=False)

    def add(self, text: str, is_pattern: bool) -> None:
        """Adds the keywords on offer, or else the text as one. Raises `CaesuraError` if it cannot."""
        if self.offered:
            check_count(len(self.offered))
            keywords = (StopKeyword(item, regex=is_pattern) for item in self.offered)
            self._stops.add_all(distinct_keywords(keywords))
        else:
            self._stops.add(typed_keyword(text, is_pattern))


def _keywords_listed_in(text: str, is_pattern: bool, by_lines: bool) -> list[str]:
    """The items, if the text is a list: of strings in quotes or, with `by_lines`, of several lines."""
    if not is_pattern:
        strings = quoted.read_several(text.translate(_SYMBOLS_AS_CHARACTERS))
        if strings:
            return strings
    if not by_lines:
        return []
    lines = [line.rstrip(" ␣\r") for line in text.replace("↵", "\n").split("\n")]
    keywords = [read_typed(line, is_pattern) for line in lines if line]
    return keywords if len(keywords) > 1 else []
