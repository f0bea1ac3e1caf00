"""Token scores, as OpenAI's APIs give them."""

from backend.api.dialects.writer import Json
from backend.chat.events import Finished, Scored, TokenScore

_LOWEST_LOGPROB = -9999.0  # JSON has no minus infinity


class PendingScores:
    """A token's score waits for its text, which may be held back as the start of a stop keyword."""

    def __init__(self) -> None:
        self._scores: list[Scored] = []

    def add(self, scored: Scored) -> None:
        self._scores.append(scored)

    def take(self) -> list[Scored]:
        scores = self._scores
        self._scores = []
        return scores

    def take_last(self, ending: Finished) -> list[Scored]:
        """Those that are left at a keyword would spell it."""
        return [] if ending.hit else self.take()


def text_of(token: TokenScore) -> str:
    return token.utf8.decode(errors="backslashreplace")


def logprob_of(token: TokenScore) -> float:
    return max(token.logprob, _LOWEST_LOGPROB)


def as_entries(scores: list[Scored]) -> list[Json]:
    return [_entry(scored.token) | {"top_logprobs": list(map(_entry, scored.likeliest))} for scored in scores]


def _entry(token: TokenScore) -> Json:
    return {"token": text_of(token), "logprob": logprob_of(token), "bytes": list(token.utf8)}
