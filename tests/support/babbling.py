"""Engines whose logits follow from all that their cache holds, so a wrong cache gives another reply."""

import zlib

import numpy as np

from backend import Settings
from backend.generation.sampling import Sampler, apply_penalty
from tests.support.scripted import ScriptedEngine, ScriptedModel
from tests.support.tokenizers import word_tokenizer

WORDS = ["ab", "ba", " a", " b", " ab", "a ", "B", "A", "b\n", "é"]


class BabblingEngine(ScriptedEngine):
    def __init__(self, vocabulary, scripts, can_crop):
        super().__init__(vocabulary, [""], can_crop)
        spellings = ["a", "b", " ", "ü", "</think>", "<|tool|>", *WORDS]
        self.likely = sorted({token for text in spellings for token in vocabulary.encode(text)})

    def logits(self):
        chance = np.random.default_rng(zlib.crc32(np.array(self.tokens).tobytes()))
        logits = np.full(len(self.vocabulary.tokenizer), -100, np.float32)
        logits[self.likely] = 2 * chance.normal(size=len(self.likely))
        logits[self.vocabulary.tokenizer.eos_token_id] = 2 * chance.normal() - 2
        return logits


class DraftCheckingEngine(BabblingEngine):
    def extend_scoring_each(self, tokens):
        return [self.extend([token]) for token in tokens]


class SamplingEngine(BabblingEngine):
    """Keeps its logits, as a GPU does."""

    def feed(self, tokens):
        self.kept = self.extend(tokens)

    def sample(self, penalties, draw):
        for penalty in penalties:
            assert penalty.allowed is None
            apply_penalty(self.kept, penalty)
        return Sampler(Settings()).pick(self.kept, draw)


ENGINES = [BabblingEngine, DraftCheckingEngine, SamplingEngine]
_TOKENIZERS = {}


def babbler(engine_class=BabblingEngine, can_crop=True, thinks=False):
    if thinks not in _TOKENIZERS:
        _TOKENIZERS[thinks] = word_tokenizer(WORDS, opens_thought=thinks)
    return ScriptedModel(
        tokenizer=_TOKENIZERS[thinks], context=400, engine_class=engine_class, can_crop=can_crop
    )


class WishingEngine(ScriptedEngine):
    """Its scripts are the replies that it would like to write, the best first, with | between tokens.

    Each is a little less likely than the one before. Where it has left them all, it ends its turn.
    """

    def __init__(self, vocabulary, scripts, can_crop):
        super().__init__(vocabulary, [""], can_crop)
        self.wishes = [
            [token for piece in wish.split("|") for token in vocabulary.encode(piece)] for wish in scripts
        ]
        self.header = vocabulary.encode("<|im_start|>assistant\n")

    def _bytes_of(self, tokens):
        return "".join(self.vocabulary.tokenizer.convert_ids_to_tokens(tokens))

    def logits(self):
        end = self.vocabulary.tokenizer.eos_token_id
        starts = [at for at, token in enumerate(self.tokens) if token == self.header[0]]
        written = self._bytes_of(self.tokens[starts[-1] + len(self.header) :] if starts else [])

        logits = np.full(len(self.vocabulary.tokenizer), -100, np.float32)
        logits[end] = -50
        for rank, wish in enumerate(self.wishes):
            for length, token in enumerate([*wish, end]):
                if self._bytes_of(wish[:length]) == written:
                    logits[token] = max(logits[token], -0.1 * rank)
        return logits


def wishing(*wishes, template=None, **options):
    """A model with a token for each piece of its wishes."""
    pieces = {piece for wish in wishes for piece in wish.split("|") if piece and piece.isascii()}
    tokenizer = word_tokenizer(sorted(pieces))
    tokenizer.chat_template = template or tokenizer.chat_template
    return ScriptedModel(*wishes, tokenizer=tokenizer, engine_class=WishingEngine, **options)
