"""Turns what is typed or pasted in a keyword's field into keywords.

A field has one line, so it shows line breaks, tabs and spaces at its edges as symbols.
"""

from backend import StopKeyword
from backend.stops.keyword import check_count, distinct_keywords
from backend.stops.lists import bans, quoted
from backend.stops.lists.app_settings import KOBOLD_SEPARATOR
from backend.stops.notation import from_editable, unescape
from gui.state.keywords.chat_keywords import ChatKeywords
from gui.state.keywords.kinds import AVOID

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

    def __init__(self, keywords: ChatKeywords) -> None:
        self._list = keywords
        self.offered: list[str] = []
        self.can_keep_whole = True  # False for a paste that was too long to go into the field
        self._has_pasted_lines = False  # a line break that was typed belongs to the keyword
        self._is_offer_declined = False
        self._note_on_offer = ""

    def note_text(self, text: str, is_pattern: bool, just_pasted_lines: bool) -> None:
        by_lines = self._has_pasted_lines or just_pasted_lines
        listed = self._listed_in(text, is_pattern, by_lines)
        self._has_pasted_lines = by_lines and bool(listed)
        if just_pasted_lines or not text:
            self._is_offer_declined = False
        self.offered = [] if self._is_offer_declined else listed
        self.can_keep_whole = True

    def note_long_paste(self, text: str, is_pattern: bool) -> None:
        self.offered = self._listed_in(text, is_pattern, by_lines=True)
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
            self._list.add_all(distinct_keywords(keywords))
            if self._note_on_offer:
                self._list.remark(self._note_on_offer)
        else:
            self._list.add(typed_keyword(text, is_pattern))

    def _listed_in(self, text: str, is_pattern: bool, by_lines: bool) -> list[str]:
        """The items, if the text is a list: as other apps write one or, with `by_lines`, of several lines."""
        self._note_on_offer = ""
        if is_pattern:
            return _lines_of(text, is_pattern) if by_lines else []

        plain = text.translate(_SYMBOLS_AS_CHARACTERS)
        if strings := quoted.read_several(plain):
            return strings
        if KOBOLD_SEPARATOR in plain:
            return [unescape(item) for item in plain.split(KOBOLD_SEPARATOR) if item]
        if not by_lines:
            return []
        if self._list.kind is AVOID and bans.is_sillytavern_box(plain):
            found = bans.Bans()
            found.add_lines(plain)
            self._note_on_offer = found.note_on_token_ids
            return found.entries
        return _lines_of(text, is_pattern)


def _lines_of(text: str, is_pattern: bool) -> list[str]:
    """One line alone is no list."""
    lines = [line.rstrip(" ␣\r") for line in text.replace("↵", "\n").split("\n")]
    keywords = [read_typed(line, is_pattern) for line in lines if line]
    return keywords if len(keywords) > 1 else []
