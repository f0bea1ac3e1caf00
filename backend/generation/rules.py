"""The rules that change some tokens' logits before each draw."""

from typing import Protocol

from backend.engines.protocol import Penalty
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.reasoning_rule import ReasoningRule
from backend.generation.repetition.guard import RepetitionGuard
from backend.generation.request import Request
from backend.generation.sampling import ClassicPenalties

_REMEMBERED_TURNS = 200  # the repetition rule knows this many, even when the prompt has no room for them


class Rule(Protocol):
    def penalty(self) -> Penalty:
        """For the next token. The caller may keep it, so later tokens must not change it."""

    def accept(self, token: int) -> None:
        """Takes note of the token that was written."""

    def take_back(self, count: int) -> None:
        """Goes on as if it had never accepted its last `count` tokens."""


def rules_for(request: Request, prompt: Prompt, processor: ChatProcessor) -> list[Rule]:
    """Only those that the settings switch on."""
    settings = request.settings
    rules: list[Rule] = []
    if ClassicPenalties.are_on(settings):
        spared = {*processor.vocabulary.control, *processor.end_tokens_for(request)}
        rules.append(ClassicPenalties(settings, prompt.tokens, spared))
    if settings.reduce_repetition:
        rules.append(_repetition_guard(request, prompt, processor))
    if reasoning_rule := _reasoning_rule(request, prompt, processor):
        rules.append(reasoning_rule)
    return rules


def _reasoning_rule(request: Request, prompt: Prompt, processor: ChatProcessor) -> ReasoningRule | None:
    """It needs a switch, a token that begins reasoning and nothing else, and a prompt that leaves it open."""
    grammar = processor.grammar
    opening = grammar.reasoning.opening
    if request.raw or not processor.reasoning_choices.has_switch:
        return None
    # A model that never reasons can have a template with a switch, if it was tuned from one that does.
    if not request.sets_reasoning:
        return None
    also_opens_answers = grammar.before_lone_answer.startswith(opening)  # as gpt-oss's <|channel|> does
    if opening not in grammar.token_markers or also_opens_answers:
        return None

    should_reason = not processor.is_switched_off(request)
    if grammar.opened_by(prompt.text) or (should_reason and grammar.is_closed_by(prompt.text)):
        return None
    [opening_token] = processor.vocabulary.control_tokens([opening])
    return ReasoningRule(opening_token, should_reason, processor.vocabulary)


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
        expects_json=request.settings.json_schema is not None,
    )
