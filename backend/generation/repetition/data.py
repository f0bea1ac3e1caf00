"""Recognises data that has no fence around it: JSON, YAML, settings, rows, markup and lists of fields."""

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_BULLET = regex.compile(r"\s*(?:[-*•]|\d+[.)])\s+")

# These show in a line's beginning, and hold however long the line grows.
_SETTING = regex.compile(
    r"""\s*(?:
        [\p{Ll}_][\w.-]*:(?:\s|$)       # max_size: 3, as a sentence would begin with a capital
        | (?:export\ )?[\w.-]+\ ?=      # MAX_SIZE = 3
    )""",
    regex.VERBOSE,
)
_ROW = regex.compile(
    rf"""
    [^,;()`]{{0,40}} (?:[,;][\d.-]*)* [,;] "? [\p{{L}}--[{_UNSPACED}]]  # prose has a space after a comma
    | [^\t|]{{0,60}} \S (?:\t|\ \|\ )
    | \s* <[\w:-]+ \ [\w:-]+=                                           # a tag with an attribute
    """,
    regex.VERBOSE | regex.V1,
)
_NESTED = regex.compile(r"\s+\S|- ")

# These show only once a line is complete.
_MARKUP = regex.compile(r"<.*</[\w:-]+>|</?[\w:-]+>|\[[\w.-]+\]")  # the last is a section of an INI file
_FIELD = regex.compile(r"(?P<key>[^:：.!?,]+)(?::(?:\s+|$)|：)(?P<value>.*)")
_BETWEEN_CELLS = regex.compile(r"[,;|]|\s{2,}")
_SENTENCE_END = regex.compile(r"""[.!?。！？]["”)]?(?:\s|$)|[。！？]|[:,，]$""")
_WORD = regex.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_LONGEST_KEY = 4  # words, as are the next three
_LONGEST_CELL = 4
_LONGEST_VALUE = 8
_LONGEST_VALUE_WITH_FULL_STOP = 3
_FEWEST_CELLS = 3


class JsonTracker:
    """Whether the text is inside a JSON object or array, or one of Python or JavaScript."""

    def __init__(self, expects_json: bool = False) -> None:
        """With `expects_json`, a string at the very start counts too."""
        self._depth = 0
        self._may_be_array = expects_json  # "[" also opens links and asides, so what follows decides
        self._quote = ""  # the one that opened the string that the text is in
        self._is_escaped = False
        self._line_is_blank = False

    @property
    def in_json(self) -> bool:
        return self._depth > 0

    def advance(self, text: str) -> None:
        if not (self._depth or self._may_be_array or "{" in text or "[" in text):
            return
        for character in text:
            if self._quote:
                self._read_in_string(character)
            elif self._depth:
                self._read_between_strings(character)
            else:
                self._read_in_prose(character)

    def _read_in_prose(self, character: str) -> None:
        if self._may_be_array and character in "\"'{[":
            self._may_be_array = False
            self._depth = 1
            self._read_between_strings(character)
        elif character == "{":
            self._read_between_strings(character)
        elif character == "[":
            self._may_be_array = True
        elif self._may_be_array:
            self._may_be_array = character.isspace() or character in "0123456789,.-"

    def _read_between_strings(self, character: str) -> None:
        if character in "{[":
            self._depth += 1
        elif character in "}]":
            self._depth -= 1
        elif character in "\"'":
            self._quote = character
        elif character == "\n" and self._line_is_blank:
            self._depth = 0  # a bracket that is never closed must not spare the rest of the reply
        self._line_is_blank = character == "\n"

    def _read_in_string(self, character: str) -> None:
        if character == "\n":  # no string has one, so this was no JSON
            self._quote = ""
            self._depth = 0
        elif character == self._quote and not self._is_escaped:
            self._quote = ""
        self._is_escaped = character == "\\" and not self._is_escaped


def is_setting(line: str, follows_setting: bool) -> bool:
    """A line of YAML, TOML and their like. What is listed or indented under a setting belongs to it."""
    if follows_setting and _NESTED.match(line):
        return True
    return _SETTING.match(_without_bullet(line)) is not None


def begins_as_data(line: str, follows_setting: bool) -> bool:
    """For a line that may be unfinished."""
    return is_setting(line, follows_setting) or _ROW.match(_without_bullet(line)) is not None


def is_record(line: str) -> bool:
    """For a complete line. "Status: in good health" is one, but a label before a sentence is not."""
    text = _without_bullet(line).replace("*", "").strip()
    if _MARKUP.fullmatch(text):
        return True
    if field := _FIELD.fullmatch(text):
        return _is_field(field["key"], field["value"])

    cells = _BETWEEN_CELLS.split(text)
    are_short = all(_size(cell) <= _LONGEST_CELL for cell in cells)
    return len(cells) >= _FEWEST_CELLS and are_short and not _SENTENCE_END.search(text)


def _is_field(key: str, value: str) -> bool:
    if not value:
        return _size(key) == 1  # "Ingredients:", but not "Here are some ideas:"
    if _size(key) > _LONGEST_KEY:
        return False
    if _SENTENCE_END.search(value):
        return value.endswith((".", "。")) and _size(value) <= _LONGEST_VALUE_WITH_FULL_STOP
    return all(_size(cell) <= _LONGEST_VALUE for cell in _BETWEEN_CELLS.split(value))


def _without_bullet(line: str) -> str:
    bullet = _BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def _size(text: str) -> int:
    """In words. In scripts without spaces, two characters count as one."""
    return len(_WORD.findall(text))
