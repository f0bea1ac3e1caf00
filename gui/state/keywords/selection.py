"""Finds the Markdown behind text that the user has selected in a rendered reply."""

import regex

_LONGEST_SELECTION = 1000  # characters
_SEARCH_SECONDS = 0.2

# The selection is cut into gaps (white space and list bullets) and single characters.
_GAP_OR_CHARACTER = r"[\s•]+|."
_GAP_CHARACTERS = " \t\n•"
# In the source, a gap may hold the marks of a quote, a heading or a list.
_GAP_IN_SOURCE = r"[\s>#*+-]+"
# Between any two parts may stand marks of emphasis, code or an escape, which rendering hides.
_HIDDEN_MARKS = r"[*_`~\\]*"


def as_written(selected: str, source: str) -> str:
    """The selection with the marks that the model wrote in it, since a keyword has to match those too.

    With "Final note" selected in "**Final** note", that is "Final** note". Where nothing is found, the
    selection comes back as it is.
    """
    selected = selected.strip(" \t")
    if selected in source or len(selected) > _LONGEST_SELECTION:
        return selected
    parts = regex.findall(_GAP_OR_CHARACTER, selected)
    pattern = _HIDDEN_MARKS.join(map(_pattern_for, parts))
    try:
        found = regex.search(pattern, source, timeout=_SEARCH_SECONDS)
    except TimeoutError:
        return selected
    return found[0] if found else selected


def stands_alone(text: str, source: str) -> bool:
    """Whether the text is somewhere in the source without being part of a longer word."""
    pattern = rf"(?<![^\W_]){regex.escape(text)}(?![^\W_])"
    return regex.search(pattern, source) is not None


def _pattern_for(part: str) -> str:
    is_gap = not part.strip(_GAP_CHARACTERS)
    return _GAP_IN_SOURCE if is_gap else regex.escape(part)
