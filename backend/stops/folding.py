"""What counts as one character, and when two characters count as the same.

Comparisons use the decomposed normal forms. They are equal exactly when the composed forms are,
and they show what a character may still turn into when more marks arrive.
"""

from functools import lru_cache
from unicodedata import category, normalize

import regex

LONGEST_CHARACTER = 32  # in code points: Unicode's stream-safe text has at most 30 marks in a row
_VARIATION_SELECTORS = regex.compile(r"\p{Variation_Selector}+")
_UNSPACED_SCRIPTS = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_DOT_ABOVE = "\u0307"
_DOTTED_I = regex.compile(r"i\p{M}+")
_IOTA_SUBSCRIPT = "\u0345"
_REMEMBERED_KEYWORDS = 50_000  # two full lists, as each edit of a list folds all its keywords again


def joins(character: str, following: str) -> bool:
    """Whether the code point `following` belongs to `character` instead of starting a new one."""
    if following < "\u0300":
        return False
    head = normalize("NFKD", following)[0]
    if category(head).startswith("M"):
        return True
    # Korean vowels and final consonants are letters, yet they compose with what precedes them.
    is_jamo = "\u1161" <= head <= "\u11c2"
    return is_jamo and len(normalize("NFKC", character + head)) == len(normalize("NFKC", character))


def characters(text: str) -> list[str]:
    """Splits text into bases with their marks."""
    if text.isascii():
        return list(text)
    found = []
    start = 0
    for index in range(1, len(text)):
        latest = text[max(start, index - LONGEST_CHARACTER) : index]  # not all of an endless pile of marks
        if not joins(latest, text[index]):
            found.append(text[start:index])
            start = index
    return [*found, text[start:]]


def is_empty(text: str) -> bool:
    """Whether nothing is left of it to compare."""
    return not text or _VARIATION_SELECTORS.fullmatch(text) is not None


@lru_cache(maxsize=_REMEMBERED_KEYWORDS)
def fold(text: str, match_case: bool) -> str:
    """The form in which a keyword is compared. It equals its folded characters, joined."""
    return _fold(text, match_case)


@lru_cache(maxsize=4096)
def fold_character(character: str, match_case: bool) -> str:
    """One character can give several: ß gives ss."""
    return _fold(character, match_case)


@lru_cache(maxsize=4096)
def fold_unfinished(character: str, match_case: bool) -> tuple[str, str]:
    """Folds a character that may get more marks. Gives it up to its last base, and the marks on that."""
    # The iota subscript is the only mark that folds to a letter.
    folded = _fold(normalize("NFD", character).replace(_IOTA_SUBSCRIPT, ""), match_case)
    marks = characters(folded)[-1][1:] if folded else ""
    return folded.removesuffix(marks), marks


def _fold(text: str, match_case: bool) -> str:
    if match_case:
        return normalize("NFD", text)
    if text.isascii():
        return text.lower()
    bare = normalize("NFKD", _VARIATION_SELECTORS.sub("", text))
    folded = normalize("NFKD", bare.casefold()).replace("ı", "i")
    if _DOT_ABOVE not in folded:
        return folded
    return _DOTTED_I.sub(lambda found: found[0].replace(_DOT_ABOVE, ""), folded)


def is_unspaced(point: str) -> bool:
    """Whether a code point is from a script written without spaces between words."""
    return point >= "\u0e00" and _UNSPACED_SCRIPTS.match(point) is not None


def is_word_part(point: str) -> bool:
    return point.isalnum() and not is_unspaced(point)
