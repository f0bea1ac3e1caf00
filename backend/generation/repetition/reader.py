"""Reads tokens as words and lines, and tells prose from code and data."""

from copy import copy
from typing import NamedTuple

from backend.generation.repetition.code import CodeTracker
from backend.generation.repetition.data import JsonTracker, begins_as_data, is_record, is_setting
from backend.generation.repetition.spelling import CharacterJoiner, Piece, spellings_of
from backend.generation.repetition.words import Word, WordReader
from backend.generation.vocabulary import Vocabulary

_LONGEST_LINE = 400  # characters; a longer line is judged by its beginning


class Line(NamedTuple):
    text: str
    is_data: bool


class Step(NamedTuple):
    """What one token completes."""

    piece: Piece
    words: list[Word]
    lines: list[Line]


class TextReader:
    """Its state has a bounded size, so a copy is cheap."""

    def __init__(self, expects_json: bool = False) -> None:
        self.characters = CharacterJoiner()
        self.words = WordReader()
        self.line = ""  # the unfinished one
        self._code = CodeTracker()
        self._json = JsonTracker(expects_json)
        self._follows_setting = False
        self._in_long_data_line = False

    @property
    def in_code_or_data(self) -> bool:
        return self._code.in_code or self._json.in_json or begins_as_data(self.line, self._follows_setting)

    def copy(self) -> "TextReader":
        twin = copy(self)
        twin.characters = copy(self.characters)
        twin.words = copy(self.words)
        twin._code = copy(self._code)
        twin._json = copy(self._json)
        return twin

    def read(self, token_bytes: bytes) -> Step:
        piece = self.characters.read(token_bytes)
        # A short line is judged only at its end, which is much quicker than at every token.
        is_literal = self._code.in_code or self._json.in_json or self._in_long_data_line
        words = self.words.read(piece, is_literal)
        if not self._code.in_code:
            self._json.advance(piece.text)
        self._code.advance(piece.text)

        *line_ends, rest = piece.text.split("\n")
        lines = []
        for line_end in line_ends:
            self._extend_line(line_end)
            words += self.words.finish()
            lines.append(self._finish_line())
        self._extend_line(rest)
        return Step(piece, words, lines)

    def _extend_line(self, text: str) -> None:
        if len(self.line) >= _LONGEST_LINE:
            return
        self.line += text
        if len(self.line) >= _LONGEST_LINE:
            self._in_long_data_line = begins_as_data(self.line, self._follows_setting)

    def _finish_line(self) -> Line:
        text = self.line
        is_whole = len(text) < _LONGEST_LINE
        is_data = begins_as_data(text, self._follows_setting) or (is_whole and is_record(text))
        if is_data:
            self.words.break_run()

        self._follows_setting = is_setting(text, self._follows_setting)
        self._in_long_data_line = False
        self.line = ""
        return Line(text, is_data)


Reading = list[tuple[Line, list[Word]]]  # a whole text: each of its lines, with that line's words


def read_text(text: str, vocabulary: Vocabulary) -> Reading:
    spellings = spellings_of(vocabulary)
    tokens = vocabulary.encode(vocabulary.as_text(text))
    reader = TextReader()
    reading: Reading = []
    words: list[Word] = []
    for token_bytes in [*map(spellings.bytes_of, tokens), b"\n"]:
        step = reader.read(token_bytes)
        words += step.words
        for line in step.lines:
            reading.append((line, words))
            words = []
    return reading
