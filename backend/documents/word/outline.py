"""Headings and list numbers. Word stores neither with a paragraph's text, but works them out from styles."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase
from xml.etree.ElementTree import Element

from backend.documents.word.package import number_setting, setting

_LEVELS = 9
_DEEPEST_HEADING = 6  # in Markdown
_STYLE_DEPTH = 20  # a damaged style can be based on itself
_LONGEST_PATTERN = 100
# A paragraph without any of these is neither a heading nor an item.
_DECIDING_PROPERTIES = ("pStyle", "numPr", "outlineLvl")
_HEADING_NAME = re.compile(r"heading ?([1-9])|title", re.IGNORECASE)
# Bullets that say something. The last two are places in Wingdings.
_CHECK_BOXES = {"☐": "☐ ", "☑": "☒ ", "☒": "☒ ", "\uf0a8": "☐ ", "\uf0fe": "☒ "}
_ROMAN = {
    1000: "m",
    900: "cm",
    500: "d",
    400: "cd",
    100: "c",
    90: "xc",
    50: "l",
    40: "xl",
    10: "x",
    9: "ix",
    5: "v",
    4: "iv",
    1: "i",
}


@dataclass(frozen=True)
class _Level:
    """How the items at one depth of one list are numbered."""

    definition_id: str
    number_format: str
    pattern: str  # as "%1.%2)", where %1 is the number at the outermost level
    start: int
    restarts: bool  # at the list's first item, instead of counting on from another list


class Outline:
    """Give it the paragraphs in reading order, since it counts the items of each list."""

    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in styles.iter("style")}
        self._lists = {entry.get("numId", ""): entry for entry in numbering.iter("num")}
        # Several lists can share one definition, and then they count on from each other.
        self._definitions = {entry.get("abstractNumId", ""): entry for entry in numbering.iter("abstractNum")}
        # For each definition, the latest number at each depth.
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()  # each list and depth that has had an item
        self._level = cache(self._find_level)
        self._style_setting = cache(self._find_style_setting)

    def prefix(self, paragraph: Element) -> str:
        """What Markdown puts before the paragraph's text, as "## 2.1 " or "  - "."""
        properties = paragraph.find("pPr")
        if properties is None or not any(child.tag in _DECIDING_PROPERTIES for child in properties):
            return ""
        marker, depth = self._list_marker(paragraph)
        heading_level = self._heading_level(paragraph)
        if heading_level:
            hashes = "#" * min(heading_level, _DEEPEST_HEADING)
            return f"{hashes} {marker}"
        if marker:
            return "  " * depth + marker
        return ""

    def _heading_level(self, paragraph: Element) -> int:
        """From 1, and 0 for a paragraph that is no heading."""
        style_id = setting(paragraph, "pPr/pStyle")
        style_name = self._style_setting(style_id, "name") or style_id
        named = _HEADING_NAME.fullmatch(style_name)
        if named:
            return int(named[1] or 1)
        depth = _depth_in(self._setting(paragraph, "pPr/outlineLvl"))
        return 0 if depth is None else depth + 1

    def _list_marker(self, paragraph: Element) -> tuple[str, int]:
        """The item's bullet or number with a space after it, and its depth."""
        list_id = self._setting(paragraph, "pPr/numPr/numId")
        if list_id in ("", "0"):
            return "", 0
        depth = _depth_in(self._setting(paragraph, "pPr/numPr/ilvl")) or 0
        level = self._level(list_id, depth)
        if level.number_format == "bullet":
            return f"- {_CHECK_BOXES.get(level.pattern, '')}", depth

        self._count_item(list_id, depth, level)
        number = self._latest_number(list_id, level)
        marker = f"{number} " if number else ""
        return marker, depth

    def _count_item(self, list_id: str, depth: int, level: _Level) -> None:
        counts = self._counts[level.definition_id]
        if level.restarts and (list_id, depth) not in self._begun:
            counts.pop(depth, None)
        self._begun.add((list_id, depth))
        counts[depth] = counts.get(depth, level.start - 1) + 1
        for deeper in range(depth + 1, _LEVELS):
            counts.pop(deeper, None)

    def _latest_number(self, list_id: str, level: _Level) -> str:
        """Fills in the level's pattern, in which each depth's number has that depth's own format."""
        counts = self._counts[level.definition_id]

        def number(place: re.Match[str]) -> str:
            depth = int(place[1]) - 1
            its_level = self._level(list_id, depth)
            return _formatted(counts.get(depth, its_level.start), its_level.number_format)

        return re.sub(r"%([1-9])", number, level.pattern)

    def _find_level(self, list_id: str, depth: int) -> _Level:
        """A list takes its levels from its definition, but can override a whole level or only its start."""
        entry = self._lists.get(list_id, Element("num"))
        definition_id = self._definition_id(entry)
        override = entry.find(f"lvlOverride[@ilvl='{depth}']")
        level = None if override is None else override.find("lvl")
        if level is None and definition_id in self._definitions:
            level = self._definitions[definition_id].find(f"lvl[@ilvl='{depth}']")
        defined_start = number_setting(level, "start", 1)
        return _Level(
            definition_id=definition_id,
            number_format="bullet" if level is None else setting(level, ".//numFmt", "decimal"),
            pattern=setting(level, "lvlText")[:_LONGEST_PATTERN],
            start=number_setting(override, "startOverride", defined_start),
            restarts=bool(setting(override, "startOverride")),
        )

    def _definition_id(self, entry: Element) -> str:
        """A definition may only point to a list style, whose own list has the levels."""
        definition_id = setting(entry, "abstractNumId")
        list_style = setting(self._definitions.get(definition_id), "numStyleLink")
        linked = self._lists.get(self._style_setting(list_style, "pPr/numPr/numId"))
        return setting(linked, "abstractNumId", definition_id)

    def _setting(self, paragraph: Element, path: str) -> str:
        """The paragraph's own, or else its style's."""
        return setting(paragraph, path) or self._style_setting(setting(paragraph, "pPr/pStyle"), path)

    def _find_style_setting(self, style_id: str, path: str) -> str:
        """The style's own, or else that of the nearest style that it is based on."""
        for _ in range(_STYLE_DEPTH):
            style = self._styles.get(style_id)
            value = setting(style, path)
            if value or style is None:
                return value
            style_id = setting(style, "basedOn")
        return ""


def _depth_in(value: str) -> int | None:
    """From 0 to 8. Word writes 9 for none."""
    return int(value) if re.fullmatch("[0-8]", value) else None


def _formatted(number: int, number_format: str) -> str:
    match number_format:
        case "none":
            return ""
        case "lowerLetter" if number > 0:
            return _in_letters(number)
        case "upperLetter" if number > 0:
            return _in_letters(number).upper()
        case "lowerRoman" if number > 0:
            return _in_roman(number)
        case "upperRoman" if number > 0:
            return _in_roman(number).upper()
        case "decimalZero":
            return f"{number:02}"
    return str(number)


def _in_letters(number: int) -> str:
    """After z, Word goes on with aa, bb and so on."""
    rounds, letter = divmod(number - 1, len(ascii_lowercase))
    return ascii_lowercase[letter] * (rounds + 1)


def _in_roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN.items():
        repeats, number = divmod(number, value)
        text += letters * repeats
    return text
