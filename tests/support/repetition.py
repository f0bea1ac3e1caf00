"""Writes a text past the repetition rule, and notes what the rule does to it."""

from functools import cache

from transformers import AutoTokenizer

from backend.generation.repetition.guard import RepetitionGuard
from backend.generation.vocabulary import Vocabulary
from tests.support.models import SMOL

SENTENCE = "the old dog sits by the warm fire every night"


@cache
def smol_vocabulary():
    return Vocabulary(AutoTokenizer.from_pretrained(SMOL))


def penalties(text, replies=(), user=(), vocabulary=None, **options):
    """The penalty that each token of `text` meets as it is written."""
    vocabulary = vocabulary or smol_vocabulary()
    guard = RepetitionGuard(vocabulary, list(replies), list(user), **options)
    met = []
    for token in vocabulary.encode(text):
        amounts = guard.penalty().amounts
        assert amounts.keys().isdisjoint(vocabulary.special)
        met.append(round(amounts.get(token, 0), 2))
        guard.accept(token)
    return met


def penalties_after(start, text, replies=(), user=(), **options):
    """The same for a reply that begins with `start`, whose own tokens are left out."""
    count = len(smol_vocabulary().encode(text))
    return penalties(start + text, replies, user, **options)[-count:]
