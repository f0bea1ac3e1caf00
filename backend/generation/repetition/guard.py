"""The penalty for each step."""

from collections import defaultdict
from functools import lru_cache

from backend.chat.settings import Strength
from backend.engines.protocol import Penalty
from backend.generation.grammar import OutputGrammar
from backend.generation.known_grammars import DEFAULT_GRAMMAR
from backend.generation.repetition.loops import LoopDetector
from backend.generation.repetition.phrases import Phrases, phrases_ending
from backend.generation.repetition.requests import wanted_again
from backend.generation.repetition.strength import STRENGTH_FACTORS
from backend.generation.repetition.words import START, Run, Word, WordReader, key_of
from backend.generation.vocabulary import PARTIAL_CHARACTER, Vocabulary

# What a word loses for extending a repeated run of this many words. Each further use of a short run adds
# as much again, so that a stock phrase is turned away at its start and not broken off at its end.
_PENALTIES = {1: 1.0, 2: 1.5, 3: 6.0, 4: 10.0, 5: 13.0}
_SHORT_RUN = 2
_MOST_USES = 4
_LOOP_PENALTY = 14.0
# Grammar often allows only one small word, so part of the penalty waits for the next large one.
_SMALL_WORD_SHARE = 0.6


class RepetitionGuard:
    """Lowers the first token of a word that would extend a phrase which the assistant has written before."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        replies: list[str],
        user_texts: list[str],
        strength: Strength = "normal",
        grammar: OutputGrammar = DEFAULT_GRAMMAR,
    ) -> None:
        """The last of `user_texts` is the message that is being answered."""
        self._vocabulary = vocabulary
        self._tokens_by_key = _tokens_by_key(vocabulary)
        self._strength = STRENGTH_FACTORS[strength]
        self._reasoning_ends = grammar.closings

        question = user_texts[-1] if user_texts else ""
        self._spared: set[Run] = set()  # each has two words, and the first token of a third
        for text in [*user_texts, *wanted_again(question, replies)]:
            for word in self._words_of(text):
                self._spared.add((*word.before[-2:], word.head))
                self._spared.add((START, word.before[-1], word.head))  # a reply may open with any two

        self._earlier_phrases = Phrases()
        for reply in replies:
            for word in self._words_of(reply):
                self._earlier_phrases.add(word)
        self._accepted: list[int] = []
        self._forget_reply()

    def take_back(self, count: int) -> None:
        kept = self._accepted[: len(self._accepted) - count]
        self._accepted = []
        self._forget_reply()
        for token in kept:
            self.accept(token)

    def _forget_reply(self) -> None:
        self._reader = WordReader()
        self._reply_phrases = Phrases()
        self._loop = LoopDetector()

    def accept(self, token: int) -> None:
        self._accepted.append(token)
        pieces = self._vocabulary.pieces
        piece = pieces[token] if token < len(pieces) else ""  # an output layer can be padded beyond them
        if piece.strip() in self._reasoning_ends:
            self._forget_reply()  # the answer may say what the reasoning found
            return

        if word := self._reader.read(piece):
            self._reply_phrases.add(word)
        self._loop.advance(key_of(piece) or piece)

    def penalty(self) -> Penalty:
        amounts = {}
        for head, amount in self._repeating_words().items():
            for token, piece in self._tokens_by_key.get(head, ()):
                if self._reader.starts_word(piece):
                    amounts[token] = amount * self._strength

        for token, piece in self._tokens_by_key.get(self._loop.next_in_loop or "", ()):
            is_inside_word = piece[:1].isalpha() and not self._reader.starts_word(piece)
            if self._loop.is_stuck or not is_inside_word:
                amounts[token] = _LOOP_PENALTY * max(1, self._strength)
        return Penalty(amounts)

    def _repeating_words(self) -> dict[str, float]:
        """What each word that would repeat a phrase loses, by the key of its first token."""
        has_looped = self._loop.has_looped  # after a loop, nothing is spared
        if self._reader.code.in_code and not has_looped:
            return {}

        run = self._reader.run
        amounts: dict[str, float] = {}
        for phrase in phrases_ending(run):
            for known in (self._earlier_phrases, self._reply_phrases):
                for (head, is_small), uses in known.followers.get(phrase, {}).items():
                    if has_looped or (*run[-2:], head) not in self._spared:
                        amount = _amount(len(phrase), is_small, uses)
                        amounts[head] = max(amount, amounts.get(head, 0))
        return amounts

    def _words_of(self, text: str) -> list[Word]:
        vocabulary = self._vocabulary
        reader = WordReader()
        words = []
        for token in vocabulary.encode(vocabulary.as_text(text)):
            if word := reader.read(vocabulary.pieces[token]):
                words.append(word)
        if last_word := reader.finish():
            words.append(last_word)
        return words


def _amount(phrase_length: int, is_small: bool, uses: int) -> float:
    """What a word loses that has followed a phrase `uses` times."""
    amount = _PENALTIES[phrase_length]
    if is_small:
        amount *= _SMALL_WORD_SHARE
    if phrase_length == 1:  # the word would open the reply, and one earlier use is no habit yet
        uses -= 1
    if phrase_length <= _SHORT_RUN:
        amount *= min(uses, _MOST_USES)
    return amount


@lru_cache(maxsize=1)
def _tokens_by_key(vocabulary: Vocabulary) -> dict[str, list[tuple[int, str]]]:
    """The tokens that spell the same but for case and spaces, each with its text."""
    tokens = defaultdict(list)
    for token, piece in enumerate(vocabulary.pieces):
        if token not in vocabulary.control and PARTIAL_CHARACTER not in piece:
            tokens[key_of(piece) or piece].append((token, piece))
    return dict(tokens)
