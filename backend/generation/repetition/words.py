"""Follows text token by token and reports its words, in constant time a token."""

from dataclasses import dataclass

from backend.stops.folding import is_unspaced

LONGEST_RUN = 5
START = "\0"  # stands before a text's first word, so that replies which open alike count as repeating
_EDGE_MARKS = "\"'“”‘’«»*_`~.,;:!?…()[]{}<>—–-#"
_SENTENCE_ENDS = frozenset(".!?\n*")
_LONGEST_SMALL_WORD = 3  # letters
_FENCES = ("```", "~~~")
_FENCE_LENGTH = 3
_FIRST_COMBINING_MARK = "\u0300"  # from here on come the marks, which `isalpha` does not count as letters

Run = tuple[str, ...]


@dataclass(frozen=True)
class Word:
    before: Run  # the words that lead up to it, case-folded
    head: str  # the key of its first token
    is_literal: bool  # a name, a number, an address or code: what has only one right spelling
    opens_sentence: bool
    ends_sentence: bool

    @property
    def is_small(self) -> bool:
        """Probably there for the grammar, as "of" and "the" are."""
        return len(self.head) <= _LONGEST_SMALL_WORD and not (self.opens_sentence or self.ends_sentence)


def key_of(piece: str) -> str:
    """The same for " The", "the" and "THE"."""
    return piece.casefold().strip()


class CodeTracker:
    """Whether the text is inside a fence, backticks or a table row."""

    def __init__(self) -> None:
        self._line_start = ""  # the line's first few characters after its indent
        self._fence = ""  # the one that opened the block that the text is in
        self._previous = ""
        self._in_backticks = False

    @property
    def in_code(self) -> bool:
        return bool(self._fence) or self._in_backticks or self._line_start.startswith("|")

    def advance(self, piece: str) -> None:
        for character in piece:
            if character == "\n":
                self._line_start = ""
                self._in_backticks = False
            elif len(self._line_start) < _FENCE_LENGTH:
                self._extend_line_start(character)

            if character == "`" and self._previous != "`":
                self._in_backticks = not self._in_backticks
            self._previous = character

    def _extend_line_start(self, character: str) -> None:
        self._line_start = (self._line_start + character).lstrip()
        if self._line_start == self._fence:
            self._fence = ""
        elif self._line_start in _FENCES and not self._fence:
            self._fence = self._line_start


class WordReader:
    """Only white space ends a word, so a URL is one. In scripts without spaces, each token is a word."""

    def __init__(self) -> None:
        self.code = CodeTracker()
        self._before: Run = (START,)
        self._spelling = ""  # of the unfinished word
        self._head = ""  # the key of its first token, or "" between words
        self._began_in_code = False
        self._opens_sentence = True

    @property
    def run(self) -> Run:
        """The latest words, the unfinished one included."""
        if not self._head:
            return self._before
        return (*self._before, self._spelling.strip(_EDGE_MARKS).casefold())[-LONGEST_RUN:]

    def starts_word(self, piece: str) -> bool:
        return not self._head or piece[:1].isspace() or is_unspaced(piece[:1])

    def read(self, piece: str) -> Word | None:
        """Gives the word that this token shows to be complete."""
        finished = self.finish() if self.starts_word(piece) else None

        if not self._head and any(map(str.isalnum, piece)):
            self._head = key_of(piece)
            self._began_in_code = self.code.in_code
        if self._head:
            self._spelling += piece.strip()
            if piece[-1:].isspace():
                finished = self.finish()

        if not self._head and _has_sentence_end(piece):
            self._opens_sentence = True
        self.code.advance(piece)
        return finished

    def finish(self) -> Word | None:
        """Ends the unfinished word, if there is one, and gives it."""
        if not self._head:
            return None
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
        return word

    def _is_literal(self) -> bool:
        bare = self._spelling.strip(_EDGE_MARKS)
        is_pronoun_i = bare.split("'")[0] == "I"
        is_name = bare[:1].isupper() and not self._opens_sentence and not is_pronoun_i
        return self._began_in_code or is_name or not all(map(_belongs_in_prose, bare))


def _has_sentence_end(text: str) -> bool:
    return not _SENTENCE_ENDS.isdisjoint(text)


def _belongs_in_prose(character: str) -> bool:
    return character.isalpha() or character in "'’-" or character >= _FIRST_COMBINING_MARK
