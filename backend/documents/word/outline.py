"""Headings and list numbers. Word stores neither with a paragraph's text, but works them out from styles."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from xml.etree.ElementTree import Element

from backend.documents.word.package import number_setting, setting

_LEVELS = 9
_STYLE_DEPTH = 20
_DECIDING_PROPERTIES = ("pStyle", "numPr", "outlineLvl")
_HEADING_NAME = re.compile(r"heading ?([1-9])|title", re.IGNORECASE)
# Bullets that say something. The last two are places in Wingdings.
_CHECK_BOXES = {"☐": "☐ ", "☑": "☒ ", "☒": "☒ ", "\uf0a8": "☐ ", "\uf0fe": "☒ "}
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


@dataclass(frozen=True)
class _Level:
    definition_id: str
    number_format: str
    pattern: str  # as "%1.%2)", where %1 is the number at the outermost level
    start: int
    restarts: bool


class Outline:
    """Give it the paragraphs in reading order, since it counts the items of each list."""

    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in styles.iter("style")}
        self._lists = {entry.get("numId", ""): entry for entry in numbering.iter("num")}
        # Several lists can share one definition, and then they count on from each other.
        self._definitions = {entry.get("abstractNumId", ""): entry for entry in numbering.iter("abstractNum")}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()
        self._level = cache(self._find_level)
        self._style_setting = cache(self._find_style_setting)

    def prefix(self, paragraph: Element) -> str:
        """What Markdown puts before the paragraph's text, as "## 2.1 " or "  - "."""
        properties = paragraph.find("pPr")
        if properties is None or not any(child.tag in _DECIDING_PROPERTIES for child in properties):
            return ""
        marker, depth = self._list_marker(paragraph)
        if heading := self._heading_level(paragraph):
            return f"{'#' * min(heading, 6)} {marker}"
        return "  " * depth + marker if marker else ""

    def _heading_level(self, paragraph: Element) -> int:
        style_id = setting(paragraph, "pPr/pStyle")
        if named := _HEADING_NAME.fullmatch(self._style_setting(style_id, "name") or style_id):
            return int(named[1] or 1)
        return _level_in(self._setting(paragraph, "pPr/outlineLvl"), default=-1) + 1

    def _list_marker(self, paragraph: Element) -> tuple[str, int]:
        list_id = self._setting(paragraph, "pPr/numPr/numId")
        if list_id in ("", "0"):
            return "", 0
        depth = _level_in(self._setting(paragraph, "pPr/numPr/ilvl"), default=0)
        level = self._level(list_id, depth)
        if level.number_format == "bullet":
            return f"- {_CHECK_BOXES.get(level.pattern, '')}", depth
        counts = self._counts[level.definition_id]
        if level.restarts and (list_id, depth) not in self._begun:
            counts.pop(depth, None)
        self._begun.add((list_id, depth))
        counts[depth] = counts.get(depth, level.start - 1) + 1
        for deeper in range(depth + 1, _LEVELS):
            counts.pop(deeper, None)

        def number(place: re.Match[str]) -> str:
            its_depth = int(place[1]) - 1
            its_level = self._level(list_id, its_depth)
            return _formatted(counts.get(its_depth, its_level.start), its_level.number_format)

        marker = re.sub(r"%([1-9])", number, level.pattern)
        return f"{marker} " if marker else "", depth

    def _find_level(self, list_id: str, depth: int) -> _Level:
        entry = self._lists.get(list_id, Element("num"))
        definition_id = self._definition_id(entry)
        override = entry.find(f"lvlOverride[@ilvl='{depth}']")
        level = None if override is None else override.find("lvl")
        if level is None and definition_id in self._definitions:
            level = self._definitions[definition_id].find(f"lvl[@ilvl='{depth}']")
        return _Level(
            definition_id=definition_id,
            number_format="bullet" if level is None else setting(level, ".//numFmt", "decimal"),
            pattern=setting(level, "lvlText")[:100],
            start=number_setting(override, "startOverride", number_setting(level, "start", 1)),
            restarts=bool(setting(override, "startOverride")),
        )

    def _definition_id(self, entry: Element) -> str:
        """A definition may only point to a list style, whose own list has the levels."""
        definition_id = setting(entry, "abstractNumId")
        list_style = setting(self._definitions.get(definition_id), "numStyleLink")
        linked = self._lists.get(self._style_setting(list_style, "pPr/numPr/numId"))
        return setting(linked, "abstractNumId", definition_id)

    def _setting(self, paragraph: Element, path: str) -> str:
        return setting(paragraph, path) or self._style_setting(setting(paragraph, "pPr/pStyle"), path)

    def _find_style_setting(self, style_id: str, path: str) -> str:
        for _ in range(_STYLE_DEPTH):
            style = self._styles.get(style_id)
            if style is None or setting(style, path):
                return setting(style, path)
            style_id = setting(style, "basedOn")
        return ""


def _level_in(value: str, default: int) -> int:
    """From 0 to 8. Word writes 9 for none."""
    return int(value) if re.fullmatch("[0-8]", value) else default


def _formatted(number: int, number_format: str) -> str:
    if number_format == "none":
        return ""
    if number_format in ("lowerLetter", "upperLetter") and number > 0:
        repeats, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (repeats + 1)
    elif number_format in ("lowerRoman", "upperRoman") and number > 0:
        text = ""
        for value, letters in _ROMAN.items():
            repeats, number = divmod(number, value)
            text += letters * repeats
    else:
        text = f"{number:02}" if number_format == "decimalZero" else str(number)
    return text.upper() if number_format.startswith("upper") else text
