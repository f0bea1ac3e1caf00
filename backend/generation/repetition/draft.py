"""What the rule knows of the text that is being written."""

from copy import copy
from typing import NamedTuple

from backend.generation.repetition.loops import LoopDetector, LoopMark
from backend.generation.repetition.phrases import Phrases, PhrasesMark
from backend.generation.repetition.reader import TextReader
from backend.generation.repetition.refrains import ChorusTracker


class DraftMark(NamedTuple):
    reader: TextReader
    chorus: ChorusTracker
    phrases: PhrasesMark
    loop: LoopMark


class Draft:
    """A reply's reasoning, or its answer. A rewind costs only as much as reading the tokens that go did."""

    def __init__(self, expects_json: bool) -> None:
        self.reader = TextReader(expects_json)
        self.chorus = ChorusTracker()
        self.phrases = Phrases()
        self.loop = LoopDetector()

    def add(self, token_bytes: bytes) -> None:
        step = self.reader.read(token_bytes)
        for word in step.words:
            self.phrases.add(word)
        for line in step.lines:
            is_chorus = self.chorus.read_line(line.text)
            self.phrases.end_line(may_be_copied=line.is_data or is_chorus)
        if step.piece.text:
            self.loop.advance(step.piece)

    def mark(self) -> DraftMark:
        return DraftMark(self.reader.copy(), copy(self.chorus), self.phrases.mark(), self.loop.mark())

    def rewind(self, mark: DraftMark) -> None:
        """This uses the mark up."""
        self.reader = mark.reader
        self.chorus = mark.chorus
        self.phrases.rewind(mark.phrases)
        self.loop.rewind(mark.loop)
