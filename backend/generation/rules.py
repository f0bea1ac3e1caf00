"""The rules that lower some tokens' logits before each draw."""

from typing import Protocol

from backend.engines.protocol import Penalty
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.repetition.guard import RepetitionGuard
from backend.generation.request import Request
from backend.generation.sampling import ClassicPenalties

_REMEMBERED_TURNS = 200  # the repetition rule knows this many, even when the prompt has no room for them


class Rule(Protocol):
    def penalty(self) -> Penalty:
        """For the next token."""

    def accept(self, token: int) -> None:
        """Takes note of the token that was written."""

    def restart(self) -> None:
        """Forgets all tokens that it has accepted."""


def rules_for(request: Request, prompt: Prompt, processor: ChatProcessor) -> list[Rule]:
    """Only those that the settings switch on."""
    settings = request.settings
    rules: list[Rule] = []
    if ClassicPenalties.are_on(settings):
        spared = {*processor.vocabulary.control, *processor.end_tokens_for(request)}
        rules.append(ClassicPenalties(settings, prompt.tokens, spared))
    if settings.reduce_repetition:
        rules.append(_repetition_guard(request, prompt, processor))
    return rules


def _repetition_guard(request: Request, prompt: Prompt, processor: ChatProcessor) -> RepetitionGuard:
    first_remembered = max(0, len(request.turns) - _REMEMBERED_TURNS)
    turns = request.turns[min(prompt.dropped_messages, first_remembered) :]
    replies = [turn.content for turn in turns if turn.role == "assistant"]
    questions = [turn.content for turn in turns if turn.role == "user"]
    return RepetitionGuard(
        processor.vocabulary,
        replies,
        [request.settings.system_prompt, *questions],
        request.settings.repetition_strength,
        processor.grammar,
    )
