"""The penalty for each step."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from backend.chat.settings import Strength
from backend.engines.protocol import Penalty
from backend.generation.reasoning import TAGS
from backend.generation.repetition.loops import LoopDetector
from backend.generation.repetition.phrases import Phrases, runs_in
from backend.generation.repetition.requests import wanted_again
from backend.generation.repetition.words import START, Word, WordReader, key_of
from backend.generation.vocabulary import Vocabulary

# What a word loses for extending a repeated run of this many words. Each further use of a short run adds
# as much again, so that a stock phrase is turned away at its start and not broken off at its end.
_PENALTIES = {1: 1.0, 2: 1.5, 3: 6.0, 4: 10.0, 5: 13.0}
_SHORT_RUN = 2
_MOST_USES = 4
_LOOP_PENALTY = 14.0
# Grammar often allows only one small word, so part of the penalty waits for the next large one.
_SMALL_WORD_SHARE = 0.6
_STRENGTHS: dict[Strength, float] = {"gentle": 0.5, "normal": 1.0, "strong": 1.6}


@lru_cache(maxsize=1)
def _tokens_by_key(vocabulary: Vocabulary) -> dict[str, list[tuple[int, str]]]:
    tokens = defaultdict(list)
    for token, piece in enumerate(vocabulary.pieces):
        if token not in vocabulary.control and "\ufffd" not in piece:
            tokens[key_of(piece) or piece].append((token, piece))
    return dict(tokens)


class RepetitionGuard:
    """Lowers the first token of a word that would extend a phrase which the assistant has written before."""

    def __init__(
        self, vocabulary: Vocabulary, replies: list[str], user_texts: list[str], strength: Strength = "normal"
    ) -> None:
        """The last of `user_texts` is the message that is being answered."""
        self._vocabulary = vocabulary
        self._tokens = _tokens_by_key(vocabulary)
        self._strength = _STRENGTHS[strength]
        self._spared: set[tuple[str, ...]] = set()
        for text in [*user_texts, *wanted_again(user_texts[-1] if user_texts else "", replies)]:
            for word in self._words_of(text):
                self._spared |= {(*word.before[-2:], word.head), (START, word.before[-1], word.head)}
        self._earlier = Phrases()
        for reply in replies:
            for word in self._words_of(reply):
                self._earlier.add(word)
        self._begin()

    def accept(self, token: int) -> None:
        # A model's output layer can be padded beyond its tokenizer.
        piece = self._vocabulary.pieces[token] if token < len(self._vocabulary.pieces) else ""
        if piece.strip() in TAGS.values():
            self._begin()  # the answer may say what the reasoning found
            return
        if word := self._reader.read(piece):
            self._own.add(word)
        self._loop.advance(key_of(piece) or piece)

    def penalty(self) -> Penalty:
        reader = self._reader
        loop = self._loop
        amounts = {
            token: amount * self._strength
            for head, amount in self._repeating_words().items()
            for token, piece in self._tokens.get(head, ())
            if reader.starts_word(piece)
        }
        for token, piece in self._tokens.get(loop.next_in_loop or "", ()):
            if loop.is_stuck or reader.starts_word(piece) or not piece[:1].isalpha():
                amounts[token] = _LOOP_PENALTY * max(1, self._strength)
        return Penalty(amounts)

    def _repeating_words(self) -> dict[str, float]:
        has_looped = self._loop.has_looped
        found = dict[str, float]()
        if self._reader.code.in_code and not has_looped:
            return found
        run = self._reader.run
        for phrases in (self._earlier, self._own):
            for ending in runs_in(run):
                for (head, is_small), uses in phrases.followers.get(ending, {}).items():
                    if has_looped or (*run[-2:], head) not in self._spared:
                        amount = _PENALTIES[len(ending)] * (_SMALL_WORD_SHARE if is_small else 1)
                        if len(ending) <= _SHORT_RUN:  # one earlier use of a first word is no habit yet
                            amount *= min(uses - (len(ending) == 1), _MOST_USES)
                        found[head] = max(amount, found.get(head, 0))
        return found

    def _begin(self) -> None:
        self._reader = WordReader()
        self._own = Phrases()
        self._loop = LoopDetector()

    def _words_of(self, text: str) -> Iterator[Word]:
        vocabulary = self._vocabulary
        reader = WordReader()
        pieces = (vocabulary.pieces[token] for token in vocabulary.encode(vocabulary.as_text(text)))
        return filter(None, [*map(reader.read, pieces), reader.finish()])
