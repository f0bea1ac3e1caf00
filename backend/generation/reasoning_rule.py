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
        self._has_begun = False

    def penalty(self) -> Penalty:
        return Penalty({}) if self._has_begun else self._first_penalty

    def accept(self, token: int) -> None:
        self._has_begun = self._has_begun or bool(self._vocabulary.decode([token]).strip())

    def restart(self) -> None:
        self._has_begun = False
