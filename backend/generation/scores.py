"""The log-probabilities of a reply's tokens, for a request that asks for them."""

from copy import copy
from typing import NamedTuple

from backend.chat.events import Scored, TokenScore
from backend.engines.protocol import Logits
from backend.generation.repetition.spelling import spellings_of
from backend.generation.vocabulary import Vocabulary


def score_of(token: int, logits: Logits, alternatives: int, vocabulary: Vocabulary) -> Scored:
    """`logits` are the model's own."""
    import numpy as np

    peak = logits.max()
    log_total = float(peak) + float(np.log(np.exp(logits - peak).sum(dtype=np.float64)))
    spellings = spellings_of(vocabulary)

    def token_score(token: int) -> TokenScore:
        return TokenScore(spellings.bytes_of(token), logits.item(token) - log_total)

    count = min(alternatives, len(logits))
    likeliest = logits.argpartition(-count)[-count:].tolist() if count else []
    likeliest.sort(key=logits.item, reverse=True)
    return Scored(token_score(token), tuple(map(token_score, likeliest)))


class _Token(NamedTuple):
    score: Scored
    start: int  # in the text that the parser holds; once it is known to be answer, in the answer
    length: int


class ScoreQueue:
    """Keeps each token's score until some of its text is shown as answer, and drops it if none will be."""

    def __init__(self) -> None:
        self._unparsed = ""
        self._in_parser: list[_Token] = []
        self._in_matcher: list[_Token] = []

    def copy(self) -> "ScoreQueue":
        twin = copy(self)
        twin._in_parser = list(self._in_parser)
        twin._in_matcher = list(self._in_matcher)
        return twin

    def add(self, text: str, score: Scored | None) -> None:
        """A token with only the first bytes of a character has no text, and goes with that character."""
        if score:
            self._in_parser.append(_Token(score, len(self._unparsed), max(1, len(text))))
        self._unparsed += text

    def note_parsed(self, answer: str, answer_before: int, still_held: int) -> None:
        """Of the text that was added, the parser holds the last characters, and gave `answer` for others."""
        parsed = self._unparsed[: max(0, len(self._unparsed) - still_held)]
        self._unparsed = self._unparsed[len(parsed) :]

        # The parser may put a break before the text, or give text from before the reply was continued.
        written = answer
        while written not in parsed:
            written = written[1:]
        start = parsed.rfind(written)
        offset = answer_before + len(answer) - len(written) - start

        waiting = []
        for token in self._in_parser:
            if written and token.start < start + len(written) and token.start + token.length > start:
                self._in_matcher.append(token._replace(start=max(token.start, start) + offset))
            elif token.start + token.length > len(parsed):
                waiting.append(token._replace(start=token.start - len(parsed)))
        self._in_parser = waiting

    def due(self, released: int) -> list[Scored]:
        """So many characters of the answer have got past the stop rule."""
        due = [token.score for token in self._in_matcher if token.start < released]
        del self._in_matcher[: len(due)]
        return due
