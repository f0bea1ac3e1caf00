"""Follows text token by token and reports its words, in constant time a token."""

from dataclasses import dataclass

from backend.stops.folding import is_unspaced

LONGEST_RUN = 5
START = "\0"  # stands before a text's first word, so that replies which open alike count as repeating
_EDGE_MARKS = "\"'“”‘’«»*_`~.,;:!?…()[]{}<>—–-#"
_SENTENCE_ENDS = frozenset(".!?\n*")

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
        return len(self.head) <= 3 and not (self.opens_sentence or self.ends_sentence)


def key_of(piece: str) -> str:
    """The same for " The", "the" and "THE"."""
    return piece.casefold().strip()


class CodeTracker:
    """Whether the text is inside a fence, backticks or a table row."""

    def __init__(self) -> None:
        self._line_start = self._fence = self._previous = ""
        self._in_backticks = False

    @property
    def in_code(self) -> bool:
        return bool(self._fence) or self._in_backticks or self._line_start.startswith("|")

    def advance(self, piece: str) -> None:
        for point in piece:
            if point == "\n":
                self._line_start = ""
                self._in_backticks = False
            elif len(self._line_start) < 3 and (self._line_start or not point.isspace()):
                self._line_start += point
                if self._line_start in ("```", "~~~") and self._fence in ("", self._line_start):
                    self._fence = "" if self._fence else self._line_start
            if point == "`" and self._previous != "`":
                self._in_backticks = not self._in_backticks
            self._previous = point


class WordReader:
    """Only white space ends a word, so a URL is one. In scripts without spaces, each token is a word."""

    def __init__(self) -> None:
        self.code = CodeTracker()
        self._before: Run = (START,)
        self._spelling = self._head = ""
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
            self._head, self._began_in_code = key_of(piece), self.code.in_code
        if self._head:
            self._spelling += piece.strip()
            if piece[-1:].isspace():
                finished = self.finish() or finished
        if not self._head and not _SENTENCE_ENDS.isdisjoint(piece):
            self._opens_sentence = True
        self.code.advance(piece)
        return finished

    def finish(self) -> Word | None:
        if not self._head:
            return None
        bare = self._spelling.strip(_EDGE_MARKS)
        is_name = bare[:1].isupper() and not self._opens_sentence and bare.split("'")[0] != "I"
        is_plain = all(point.isalpha() or point in "'’-" or point > "\u02ff" for point in bare)
        ends_sentence = not _SENTENCE_ENDS.isdisjoint(
            self._spelling[len(self._spelling.rstrip(_EDGE_MARKS)) :]
        )
        is_literal = self._began_in_code or is_name or not is_plain
        word = Word(self._before, self._head, is_literal, self._opens_sentence, ends_sentence)
        self._before = self.run
        self._opens_sentence = ends_sentence
        self._spelling = self._head = ""
        return word
