"""The usual ways to ban a phrase, on the same engine and sampler as Caesura's own."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import NoBadWordsLogitsProcessor

from backend import Settings
from backend.engines.protocol import Logits, Mark
from backend.generation.request import Request, Turn
from backend.generation.sampling import Sampler
from backend.generation.vocabulary import Vocabulary
from backend.runtime.local_model import LocalModel

Ban = Callable[[list[int], Logits], Logits]  # takes the tokens so far


def _spellings(phrases: Sequence[str], vocabulary: Vocabulary) -> list[list[int]]:
    """Each phrase as it is and with a capital, with and without a space before it."""
    cased = {text for phrase in phrases for text in (phrase, phrase[0].upper() + phrase[1:])}
    return [vocabulary.encode(space + text) for text in sorted(cased) for space in ("", " ")]


def first_tokens_ban(phrases: Sequence[str], vocabulary: Vocabulary) -> Ban:
    first_tokens = [tokens[0] for tokens in _spellings(phrases, vocabulary)]

    def ban(_tokens: list[int], logits: Logits) -> Logits:
        logits[first_tokens] = -np.inf
        return logits

    return ban


def bad_words_ban(phrases: Sequence[str], vocabulary: Vocabulary) -> Ban:
    """transformers' `bad_words_ids`, which bans the last token of each spelling."""
    processor = NoBadWordsLogitsProcessor(_spellings(phrases, vocabulary))

    def ban(tokens: list[int], logits: Logits) -> Logits:
        banned: Logits = processor(torch.tensor([tokens]), torch.from_numpy(logits)[None])[0].numpy()
        return banned

    return ban


def reply_with_ban(model: LocalModel, question: str, settings: Settings, ban: Ban) -> tuple[str, int]:
    """Its text, and the number of its tokens."""
    unused = model.generate(Request(turns=(Turn("user", question),), settings=settings))
    engine = model.scheduler.engine
    sampler = Sampler(unused.settings, engine)

    engine.rewind(Mark(0))
    unread = unused.prompt.tokens
    tokens: list[int] = []
    while len(tokens) != settings.max_tokens:
        logits = engine.extend(unread)
        token = sampler(ban(engine.tokens, logits))
        if token in model.info.end_tokens:
            break
        tokens.append(token)
        unread = [token]
    return model.vocabulary.decode(tokens).lstrip(), len(tokens)
