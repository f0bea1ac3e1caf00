"""The rule that holds a model to the reasoning switch.

A template only asks. A model that is asked not to reason may still open its tag, and one that is asked to
may skip it, above all under a system prompt of the user's own.
"""

from backend.engines.protocol import Penalty
from backend.generation.vocabulary import Vocabulary

_DECISIVE = 50.0  # in logits: more than lies between any two tokens that a model would consider


class ReasoningRule:
    """Decides whether the reply's first token, after any white space, is the one that opens reasoning."""

    def __init__(self, opening_token: int, should_reason: bool, vocabulary: Vocabulary) -> None:
        self._first_penalty = Penalty({opening_token: -_DECISIVE if should_reason else _DECISIVE})
        self._vocabulary = vocabulary
        self._accepted = 0
        self._blank = 0  # how many of the first tokens are white space

    def penalty(self) -> Penalty:
        return self._first_penalty if self._accepted == self._blank else Penalty({})

    def accept(self, token: int) -> None:
        if self._accepted == self._blank and not self._vocabulary.decode([token]).strip():
            self._blank += 1
        self._accepted += 1

    def take_back(self, count: int) -> None:
        self._accepted -= count
        self._blank = min(self._blank, self._accepted)
