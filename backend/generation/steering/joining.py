"""Joins a given start to what the model writes, in the tokens that the model would have used.

Models write " Paris" as one token, and a space as part of the next word. After the tokens for " Par", or
for a space alone, they go on badly. So the start's last tokens are left open, and the model may draw any
token that spells them and more.
"""

from typing import NamedTuple

from backend.engines.protocol import Penalty
from backend.generation.masks import mask_of
from backend.generation.steering.shape import ShapeRule
from backend.generation.vocabulary import PARTIAL_CHARACTER, Vocabulary

_LONGEST_TAIL = 4  # tokens
# In logits. "No" is most likely meant as a word, so it becomes "Note" only if the model is sure of that.
_WHOLE_WORD_BONUS = 5.0


class Start(NamedTuple):
    fixed: list[int]
    tail: list[int]  # the tokens that are left open
    tail_text: str


def split_start(text: str, vocabulary: Vocabulary) -> Start:
    """The tail is the longest one with which some longer token begins."""
    tokens = vocabulary.encode_following(vocabulary.as_text(text))
    for first in range(max(0, len(tokens) - _LONGEST_TAIL), len(tokens)):
        tail_text = _text_of(tokens[first:], vocabulary)
        is_whole = PARTIAL_CHARACTER not in tail_text and text.endswith(tail_text)
        if is_whole and set(_tokens_beginning(tail_text, vocabulary)) - {tokens[-1]}:
            return Start(tokens[:first], tokens[first:], tail_text)
    return Start(tokens, [], "")


class JoinRule:
    """Allows the tail's next token, or one that spells all that is left of it. Then `shape` takes over."""

    def __init__(self, tail: list[int], vocabulary: Vocabulary, shape: ShapeRule | None) -> None:
        self._tail = tail
        self._vocabulary = vocabulary
        self._shape = shape
        self._accepted: list[int] = []

    def penalty(self) -> Penalty:
        of_shape = self._shape.penalty() if self._shape else Penalty({})
        done = len(self._accepted)
        if done >= len(self._tail) or self._accepted != self._tail[:done]:
            return of_shape

        rest = _text_of(self._tail[done:], self._vocabulary)
        own_token = self._tail[done]
        size = len(self._vocabulary.pieces)
        allowed = mask_of(_tokens_beginning(rest, self._vocabulary), size)
        if of_shape.allowed is not None:
            allowed &= of_shape.allowed
        allowed |= mask_of([own_token], size)

        ends_word = done == len(self._tail) - 1 and rest[-1].isalnum()
        return Penalty({own_token: -_WHOLE_WORD_BONUS} if ends_word else {}, allowed=allowed)

    def accept(self, token: int) -> None:
        self._accepted.append(token)
        if self._shape:
            self._shape.accept(token)

    def take_back(self, count: int) -> None:
        del self._accepted[len(self._accepted) - count :]
        if self._shape:
            self._shape.take_back(count)


def _text_of(tokens: list[int], vocabulary: Vocabulary) -> str:
    return "".join(vocabulary.pieces[token] for token in tokens)


def _tokens_beginning(text: str, vocabulary: Vocabulary) -> list[int]:
    found = [token for token, piece in enumerate(vocabulary.pieces) if piece.startswith(text)]
    return [token for token in found if token not in vocabulary.control]
