"""What counts as one character, and when two characters count as the same.

Comparisons use the decomposed normal forms. They are equal exactly when the composed forms are,
and they show what a character may still turn into when more marks arrive.
"""

from functools import lru_cache
from unicodedata import category, normalize

import regex

_VARIATION_SELECTORS = regex.compile(r"\p{Variation_Selector}")
_UNSPACED_SCRIPTS = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_DOT_ABOVE = "\u0307"
_IOTA_SUBSCRIPT = "\u0345"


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
    found: list[str] = []
    for point in text:
        if found and joins(found[-1], point):
            found[-1] += point
        else:
            found.append(point)
    return found


@lru_cache(maxsize=4096)
def fold_character(character: str, match_case: bool) -> tuple[str, ...]:
    if match_case:
        return (normalize("NFD", character),)
    bare = normalize("NFKD", _VARIATION_SELECTORS.sub("", character))
    folded = characters(normalize("NFKD", bare.casefold()).replace("ı", "i"))
    return tuple(unit.replace(_DOT_ABOVE, "") if unit[0] == "i" else unit for unit in folded)


def fold(text: str, match_case: bool = False) -> tuple[str, ...]:
    """The units in which text is compared. One character can give several: ß gives s, s."""
    if text.isascii():
        return tuple(text if match_case else text.lower())
    return tuple(unit for character in characters(text) for unit in fold_character(character, match_case))


@lru_cache(maxsize=4096)
def fold_unfinished(character: str, match_case: bool) -> tuple[str, ...]:
    """Like `fold`, but ending on the unit that further marks would attach to."""
    # The iota subscript is the only mark that folds to a letter.
    return fold(normalize("NFD", character).replace(_IOTA_SUBSCRIPT, ""), match_case)


def is_unspaced(point: str) -> bool:
    """Whether a code point is from a script written without spaces between words."""
    return point >= "\u0e00" and _UNSPACED_SCRIPTS.match(point) is not None


def is_word_part(point: str) -> bool:
    return point.isalnum() and not is_unspaced(point)
