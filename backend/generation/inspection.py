"""How likely the model finds each token of a reply, and what else it might have written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from backend.engines.protocol import DraftChecker, Engine, Logits, keep_common_prefix
from backend.generation.detokenizer import Detokenizer
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.vocabulary import Vocabulary

if TYPE_CHECKING:  # the window imports this module at launch
    from backend.generation.token_writer import Request

_ALTERNATIVES = 6
_STEP = 24


@dataclass(frozen=True)
class Candidate:
    text: str
    probability: float
    ends_turn: bool = False


@dataclass(frozen=True)
class ScoredToken:
    chosen: Candidate
    alternatives: list[Candidate]


@dataclass(frozen=True)
class Inspection:
    """Probabilities are the model's own, before temperature and penalties."""

    tokens: list[ScoredToken]
    prompt_end: str | None  # None for a raw reply, which has no reasoning

    def start_of_branch(self, place: int, instead: Candidate) -> tuple[str, str]:
        """The reasoning and the answer up to another token in this place."""
        text = "".join(token.chosen.text for token in self.tokens[:place])
        text += "" if instead.ends_turn else instead.text
        if self.prompt_end is None:
            return "", text
        splitter = ReasoningSplitter(self.prompt_end)
        (reasoning, answer), (more_reasoning, more_answer) = splitter.feed(text), splitter.finish()
        return reasoning + more_reasoning, answer + more_answer


def inspect(engine: Engine, vocabulary: Vocabulary, request: "Request") -> Iterator[Inspection | None]:
    """Gives None after each short step, at which the caller may give up, and then the result."""
    prompt = request.as_cached(engine, vocabulary)
    written = request.written
    for first in range(keep_common_prefix(engine, prompt), len(prompt) - 1, engine.prompt_step):
        yield None
        engine.extend(prompt[first : min(first + engine.prompt_step, len(prompt) - 1)])
    detokenizer = Detokenizer(vocabulary.decode, prompt)
    scored = []
    fed = [prompt[-1], *written][: len(written)]
    for first in range(0, len(fed), _STEP):
        yield None
        step = fed[first : first + _STEP]
        rows = (
            engine.extend_scoring_each(step)
            if isinstance(engine, DraftChecker)
            else [engine.extend([t]) for t in step]
        )
        for token, logits in zip(written[first : first + _STEP], rows, strict=True):
            scored.append(_score(token, detokenizer.feed(token), logits, vocabulary, request))
    yield Inspection(scored, None if request.raw else request.prompt.text[-100:])


def _score(token: int, text: str, logits: Logits, vocabulary: Vocabulary, request: "Request") -> ScoredToken:
    import numpy as np

    weights = np.exp(logits - logits.max())
    pieces = vocabulary.pieces
    weights /= weights.sum()
    best = sorted(
        weights.argpartition(-_ALTERNATIVES)[-_ALTERNATIVES:].tolist(), key=lambda other: -weights[other]
    )
    alternatives = [
        Candidate(pieces[other], weights.item(other), other in request.end_tokens)
        for other in best
        if other != token and other < len(pieces) and "\ufffd" not in pieces[other]
        if other in request.end_tokens or other not in vocabulary.special
    ]
    return ScoredToken(Candidate(text, weights.item(token)), alternatives)
