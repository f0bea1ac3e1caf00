"""What counts as one character, and when two characters count as the same.

A *character* here is a base with its combining marks, and a *point* is one code point. To *fold* a text is to
put it in the form in which it is compared.

Comparisons use Unicode's decomposed normal forms. They are equal exactly when the composed forms are,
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
_FIRST_UNSPACED = "\u0e00"  # where Thai starts; nothing before it needs the pattern above
_FIRST_MARK = "\u0300"
# The Korean vowels and final consonants that compose with what precedes them.
_FIRST_JOINING_JAMO = "\u1161"
_LAST_JOINING_JAMO = "\u11c2"
_DOT_ABOVE = "\u0307"
_DOTTED_I = regex.compile(r"i\p{M}+")
_IOTA_SUBSCRIPT = "\u0345"
_REMEMBERED_KEYWORDS = 50_000  # two full lists, as each edit of a list folds all its keywords again
_REMEMBERED_CHARACTERS = 4096


def joins(character: str, following: str) -> bool:
    """Whether the code point `following` belongs to `character` instead of starting a new one."""
    if following < _FIRST_MARK:
        return False
    head = normalize("NFKD", following)[0]
    if category(head).startswith("M"):
        return True
    # Korean jamo are letters, not marks, yet two of them can compose into one syllable.
    is_jamo = _FIRST_JOINING_JAMO <= head <= _LAST_JOINING_JAMO
    return is_jamo and len(normalize("NFKC", character + head)) == len(normalize("NFKC", character))


def characters(text: str) -> list[str]:
    """Splits text into bases with their marks."""
    if text.isascii():
        return list(text)
    found = []
    start = 0
    for index in range(1, len(text)):
        # Of an endless pile of marks only the last ones are looked at, to keep the cost linear.
        so_far = text[max(start, index - LONGEST_CHARACTER) : index]
        if not joins(so_far, text[index]):
            found.append(text[start:index])
            start = index
    return [*found, text[start:]]


def is_empty(text: str) -> bool:
    """Whether folding leaves nothing of the text to compare."""
    return not text or _VARIATION_SELECTORS.fullmatch(text) is not None


@lru_cache(maxsize=_REMEMBERED_KEYWORDS)
def fold(text: str, match_case: bool) -> str:
    """Folds a whole keyword. The result is the same as folding its characters one by one."""
    return _fold(text, match_case)


@lru_cache(maxsize=_REMEMBERED_CHARACTERS)
def fold_character(character: str, match_case: bool) -> str:
    """Folds one character, which can give several: ß gives ss."""
    return _fold(character, match_case)


@lru_cache(maxsize=_REMEMBERED_CHARACTERS)
def fold_unfinished(character: str, match_case: bool) -> tuple[str, str]:
    """Folds a character that may still get more marks.

    Gives the folded text up to and including its last base, and apart from that the marks on that base.
    """
    # The iota subscript is left out, as it is the only mark that folds to a letter.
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
    # The Turkish İ folds to an i with a dot above, which should compare as a plain i.
    return _DOTTED_I.sub(lambda found: found[0].replace(_DOT_ABOVE, ""), folded)


def is_unspaced(point: str) -> bool:
    """Whether a code point is from a script written without spaces between words."""
    return point >= _FIRST_UNSPACED and _UNSPACED_SCRIPTS.match(point) is not None


def is_word_part(point: str) -> bool:
    """Whether a code point counts as part of a word in the test for whole words."""
    return point.isalnum() and not is_unspaced(point)
