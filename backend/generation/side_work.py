"""What the engine does between replies: it reads a draft ahead, and scores a reply for the inspector.

Both yield None after each short step, at which the caller may give up.
"""

from collections.abc import Generator, Iterable, Sequence

import numpy as np

from backend.engines.protocol import DraftChecker, Engine, Logits, keep_common_prefix
from backend.generation.branch_points import BranchPoints
from backend.generation.detokenizer import Detokenizer
from backend.generation.inspection import Candidate, Inspection, ScoredToken
from backend.generation.prefill import WantedMarks, prefill
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.request import Request
from backend.generation.respelling import tokens_to_read
from backend.generation.vocabulary import PARTIAL_CHARACTER, Vocabulary

# Send has to wait for the step in progress. So reading ahead cuts a usual step of a prompt into this many.
_READ_AHEAD_STEPS = 6
_SCORED_A_STEP = 24  # tokens
_ALTERNATIVES = 6
_PROMPT_END = 100  # characters, enough to hold a tag that opens the reasoning


def read_ahead(
    request: Request, prompt: Prompt, processor: ChatProcessor, engine: Engine
) -> Generator[None, None, None]:
    """Reads all of the prompt but its last token, which the reply will need for its logits."""
    tokens = tokens_to_read(prompt, request.settings, engine.tokens, processor.vocabulary)
    keep_common_prefix(engine, tokens)
    marks = BranchPoints(request, prompt, tokens, processor).to_mark(engine, is_draft=True)
    step = max(1, engine.prompt_step // _READ_AHEAD_STEPS)
    yield from _read_all_but_last(engine, tokens, step, marks)


def score_reply(
    request: Request, prompt: Prompt, processor: ChatProcessor, engine: Engine
) -> Generator[Inspection | None, None, None]:
    """Scores the tokens of `prompt.reply_start`. The last thing that it yields is the result."""
    vocabulary = processor.vocabulary
    tokens = tokens_to_read(prompt, request.settings, engine.tokens, vocabulary)
    keep_common_prefix(engine, tokens)
    marks = BranchPoints(request, prompt, tokens, processor).to_mark(engine)
    yield from _read_all_but_last(engine, tokens, engine.prompt_step, marks)

    reply = prompt.reply_start
    preceding = [tokens[-1], *reply][:-1]  # a token is scored by the logits after the one before it
    end_tokens = processor.end_tokens_for(request)
    detokenizer = Detokenizer(vocabulary.decode, tokens)
    scored = []
    for first in range(0, len(reply), _SCORED_A_STEP):
        yield None
        step = slice(first, first + _SCORED_A_STEP)
        for token, logits in zip(reply[step], _logits_after_each(engine, preceding[step]), strict=True):
            probabilities = _softmax(logits)
            chosen = Candidate(detokenizer.feed(token), probabilities.item(token))
            scored.append(ScoredToken(chosen, _alternatives(token, probabilities, vocabulary, end_tokens)))

    prompt_end = None if request.raw else prompt.text[-_PROMPT_END:]
    yield Inspection(scored, prompt_end, processor.grammar)


def _read_all_but_last(
    engine: Engine, tokens: list[int], step: int, marks: WantedMarks
) -> Generator[None, None, None]:
    for _ in prefill(engine, tokens[:-1], engine.extend, step, marks):
        yield None


def _logits_after_each(engine: Engine, tokens: Sequence[int]) -> Iterable[Logits]:
    if isinstance(engine, DraftChecker):
        return engine.extend_scoring_each(tokens)
    return [engine.extend([token]) for token in tokens]


def _softmax(logits: Logits) -> Logits:
    weights: Logits = np.exp(logits - logits.max())
    weights /= weights.sum()
    return weights


def _alternatives(
    chosen: int, probabilities: Logits, vocabulary: Vocabulary, end_tokens: frozenset[int]
) -> list[Candidate]:
    """The likeliest other tokens, as far as they can be shown and a reply can branch with them."""
    likeliest = probabilities.argpartition(-_ALTERNATIVES)[-_ALTERNATIVES:].tolist()
    likeliest.sort(key=probabilities.item, reverse=True)

    pieces = vocabulary.pieces
    alternatives = []
    for token in likeliest:
        is_whole_text = token < len(pieces) and PARTIAL_CHARACTER not in pieces[token]
        is_hidden = token in vocabulary.special and token not in end_tokens
        if token != chosen and is_whole_text and not is_hidden:
            alternatives.append(Candidate(pieces[token], probabilities.item(token), token in end_tokens))
    return alternatives
