"""Follows text token by token and reports its words, in constant time a token."""

from dataclasses import dataclass

import regex

from backend.generation.repetition.spelling import Piece, opens_han_character
from backend.stops.folding import is_unspaced

LONGEST_RUN = 5
START = "\0"  # stands before a text's first word, so that replies which open alike count as repeating
_WIDE_MARKS = "。，、！？：；「」『』（）《》【】"
_EDGE_MARKS = "\"'“”„‘’«»*_`~.,;:!?¡¿،؟।…()[]{}<>—–-#" + _WIDE_MARKS
_SENTENCE_ENDS = frozenset(".!?\n*。！？؟।")
_LONGEST_SMALL_WORD = 3  # letters
_SHORTEST_UNSPACED_WORD = 4  # letters, in Thai, kana and their like
_LONGEST_SPELLING = 200  # characters; of a longer word, only the end is kept
_FIRST_COMBINING_MARK = "\u0300"  # from here on come the marks, which `isalpha` does not count as letters
_HAN = regex.compile(r"\p{Han}")

Run = tuple[str, ...]


@dataclass(frozen=True)
class Word:
    before: Run  # the words that lead up to it, case-folded
    head: str  # the key of its first token
    is_literal: bool  # a name, a number, an address, code or data: what has only one right spelling
    opens_sentence: bool
    ends_sentence: bool

    @property
    def is_small(self) -> bool:
        """Probably there for the grammar, as "of" and "the" are."""
        return len(self.head) <= _LONGEST_SMALL_WORD and not (self.opens_sentence or self.ends_sentence)


class WordReader:
    """Only white space ends a word, so a URL is one.

    In scripts without spaces each token is a word, but it takes a whole Chinese character or a few letters.
    """

    def __init__(self) -> None:
        self._before: Run = (START,)
        self._spelling = ""  # of the unfinished word
        self._head = ""  # the key of its first token, or "" between words
        self._began_as_literal = False
        self._opens_sentence = True

    @property
    def run(self) -> Run:
        """The latest words, the unfinished one included."""
        if not self._head:
            return self._before
        return (*self._before, self._spelling.strip(_EDGE_MARKS).casefold())[-LONGEST_RUN:]

    def starts_word(self, text: str) -> bool:
        if not self._head or text[:1].isspace() or opens_han_character(text):
            return True

        first = text.lstrip(_WIDE_MARKS)[:1]
        if not (is_unspaced(first) and first.isalpha()):
            return False
        is_long_enough = len(self._spelling) >= _SHORTEST_UNSPACED_WORD
        return is_long_enough or self._spelling[-1] in _EDGE_MARKS or _HAN.match(first) is not None

    def read(self, piece: Piece, is_literal: bool) -> list[Word]:
        """Gives the words that this token shows to be complete."""
        text = piece.text
        finished = self.finish() if self.starts_word(text) else []

        if not self._head and any(map(str.isalnum, text)):
            self._head = piece.key
            self._began_as_literal = is_literal
        if self._head:
            self._spelling = (self._spelling + text.strip())[-_LONGEST_SPELLING:]
            if text[-1:].isspace():
                finished += self.finish()

        if not self._head and _has_sentence_end(text):
            self._opens_sentence = True
        return finished

    def finish(self) -> list[Word]:
        """Ends the unfinished word, if there is one, and gives it."""
        if not self._head:
            return []
        closing_marks = self._spelling[len(self._spelling.rstrip(_EDGE_MARKS)) :]
        word = Word(
            before=self._before,
            head=self._head,
            is_literal=self._is_literal(),
            opens_sentence=self._opens_sentence,
            ends_sentence=_has_sentence_end(closing_marks),
        )

        self._before = self.run
        self._opens_sentence = word.ends_sentence
        self._spelling = ""
        self._head = ""
        return [word]

    def break_run(self) -> None:
        """The next word forms no phrase with the finished ones."""
        self._before = ()

    def _is_literal(self) -> bool:
        bare = self._spelling.strip(_EDGE_MARKS)
        is_pronoun_i = bare.split("'")[0] == "I"
        is_name = bare[:1].isupper() and not self._opens_sentence and not is_pronoun_i
        return self._began_as_literal or is_name or not all(map(_belongs_in_prose, bare))


def _has_sentence_end(text: str) -> bool:
    return not _SENTENCE_ENDS.isdisjoint(text)


def _belongs_in_prose(character: str) -> bool:
    return character.isalpha() or character in "'’-" or character >= _FIRST_COMBINING_MARK
