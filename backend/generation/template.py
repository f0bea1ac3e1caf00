"""A model's own chat template. What it can do is found out by trying it on short conversations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from backend.chat.settings import Settings
from backend.errors import CaesuraError, brief
from backend.generation.grammar import OutputGrammar
from backend.generation.request import Turn
from backend.generation.template_switches import TemplateSwitches, Variables
from backend.generation.turns import paragraphs
from backend.generation.vocabulary import Vocabulary
from backend.stops.keyword import StopKeyword

# Texts to look for in what a template makes of a trial conversation.
_PROBE = "Caesura probe"
_THOUGHT_PROBE = "Caesura thought"
_QUESTION = Turn("user", "Hi")
_REPLY = Turn("assistant", _PROBE, _THOUGHT_PROBE)


class TemplateFormat:
    stops: tuple[StopKeyword, ...] = ()

    def __init__(self, vocabulary: Vocabulary, grammar: OutputGrammar) -> None:
        self._vocabulary = vocabulary
        self._gives_reasoning_as_block = self._takes_reasoning_as_block(grammar)
        # A template without a system role may refuse the message, or drop it in silence.
        self._takes_system = _PROBE in self._try(_PROBE, [_QUESTION])
        self.switches = TemplateSwitches(vocabulary, self._first_prompt)
        self._system_prompt_hides_switch = self._takes_system and self.switches.is_hidden_by(_PROBE)

    def render(self, system: str, turns: list[Turn], settings: Settings) -> str:
        variables = self.switches.variables(settings)
        system = self.switches.system_prompt(system, settings)
        if system and settings.reasoning and self._system_prompt_hides_switch:
            system = paragraphs(self._own_system_prompt(variables), system)

        failures = []
        for arranged_system, arranged_turns in self._arrangements(system, turns):
            try:
                return self._apply(arranged_system, arranged_turns, add_generation_prompt=True, **variables)
            except Exception as error:  # a template is a program, and can raise anything
                failures.append(error)
        raise CaesuraError(
            f"The model's chat template refused this chat ({brief(failures[-1])}); try another model."
        ) from failures[-1]

    def closing_token(self) -> int | None:
        """The control token that follows an assistant's turn. Some templates write it only with the next."""
        for turns in ([_QUESTION, _REPLY], [_QUESTION, _REPLY, _QUESTION]):
            _, found, after_turn = self._try("", turns).rpartition(_PROBE)
            for token in self._vocabulary.encode(after_turn.strip() if found else ""):
                if self._vocabulary.decode([token]).strip():
                    return token if token in self._vocabulary.control else None
        return None

    def spaced_as_template(self, grammar: OutputGrammar) -> OutputGrammar:
        """Models with the same tags differ in the line breaks after them, which a template may show."""
        opening, closing = grammar.reasoning
        before, _, rest = self._try("", [_QUESTION, _REPLY]).partition(_THOUGHT_PROBE)
        before_reasoning = opening + before.rpartition(opening)[2]
        after_reasoning = rest.partition(_PROBE)[0].lstrip()
        if before_reasoning.strip() != opening or after_reasoning.strip() != closing:
            return grammar
        return replace(grammar, before_reasoning=before_reasoning, after_reasoning=after_reasoning)

    def _arrangements(self, system: str, turns: list[Turn]) -> Iterator[tuple[str, list[Turn]]]:
        """The faithful arrangement, then one that every alternating template accepts."""
        if self._takes_system or not system:
            yield system, turns
        yield "", _starting_with_user(system, turns)

    def _own_system_prompt(self, variables: Variables) -> str:
        """What the template puts in the place of a system prompt when it is given none."""
        before, _, after = self._first_prompt(_PROBE, variables).partition(_PROBE)
        without_one = self._first_prompt("", variables)
        if without_one.startswith(before) and without_one.endswith(after):
            return without_one.removeprefix(before).removesuffix(after)
        return ""

    def _takes_reasoning_as_block(self, grammar: OutputGrammar) -> bool:
        messages = [_message(_QUESTION), _message(_REPLY, reasoning_as_block=True)]
        try:
            return grammar.reasoning.opening + _THOUGHT_PROBE in self._apply_to_messages(messages)
        except Exception:
            return False

    def _first_prompt(self, system: str, variables: Variables) -> str:
        return self._try(system, [_QUESTION], add_generation_prompt=True, **variables)

    def _try(self, system: str, turns: list[Turn], **variables: object) -> str:
        """Empty if the template refuses it."""
        try:
            return self._apply(system, turns, **variables)
        except Exception:
            return ""

    def _apply(self, system: str, turns: list[Turn], **variables: object) -> str:
        messages = [_message(turn, self._gives_reasoning_as_block) for turn in turns]
        if system:
            messages.insert(0, {"role": "system", "content": system})
        return self._apply_to_messages(messages, **variables)

    def _apply_to_messages(self, messages: list[dict[str, Any]], **variables: object) -> str:
        return str(self._vocabulary.tokenizer.apply_chat_template(messages, tokenize=False, **variables))


def _message(turn: Turn, reasoning_as_block: bool = False) -> dict[str, Any]:
    """A reply comes with its reasoning. Whether the model gets to see that is for the template to decide."""
    if turn.role != "assistant":
        return {"role": turn.role, "content": turn.content}
    if reasoning_as_block and turn.reasoning:
        blocks = [{"type": "thinking", "thinking": turn.reasoning}, {"type": "text", "text": turn.content}]
        return {"role": turn.role, "content": blocks}
    return {"role": turn.role, "content": turn.content, "reasoning_content": turn.reasoning}


def _starting_with_user(system: str, turns: list[Turn]) -> list[Turn]:
    """The system prompt leads the user's first turn, or stands in for it."""
    first, *rest = turns
    if first.role != "user":
        return [Turn("user", system), *turns]
    return [Turn("user", paragraphs(system, first.content)), *rest]
