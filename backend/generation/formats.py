"""The ways of laying out a conversation for a model."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from backend.errors import CaesuraError, brief
from backend.generation.request import Turn
from backend.generation.vocabulary import Vocabulary
from backend.stops.keyword import StopKeyword

# Each with a "role" and a "content", as chat templates and servers take them.
Conversation = list[dict[str, str]]

_PROBE = "Caesura probe"  # a text to look for in what a template makes of a trial conversation
_REASONING_SWITCHES = ("enable_thinking", "thinking")


class PromptFormat(Protocol):
    stops: tuple[StopKeyword, ...]

    def render(self, system: str, turns: Conversation, reasoning: bool | None) -> str:
        """The text after which the model writes its reply."""


def alternating_turns(turns: Sequence[Turn], as_text: Callable[[str], str]) -> Conversation:
    """Leaves out empty replies and joins neighbours of one role, since many templates refuse both."""
    conversation: Conversation = []
    for turn in turns:
        if not turn.content:
            continue
        content = as_text(turn.content)
        if conversation and conversation[-1]["role"] == turn.role:
            conversation[-1]["content"] += "\n\n" + content
        else:
            conversation.append(_entry(turn.role, content))
    return conversation


class RawFormat:
    """The text alone."""

    stops: tuple[StopKeyword, ...] = ()

    def render(self, system: str, turns: Conversation, reasoning: bool | None) -> str:
        return _after_system_prompt(system, "".join(turn["content"] for turn in turns))


class PlainFormat:
    """For base models, which have no template and would go on to write the next turn."""

    stops: tuple[StopKeyword, ...] = (StopKeyword("\nUser:"), StopKeyword("\nAssistant:"))

    def render(self, system: str, turns: Conversation, reasoning: bool | None) -> str:
        lines = []
        for turn in turns:
            content = turn["content"].removesuffix("\n")  # a reply that stopped at "User:" ends with one
            lines.append(f"{turn['role'].title()}: {content}")
        lines.append("Assistant:")
        return _after_system_prompt(system, "\n".join(lines))


class TemplateFormat:
    """The model's own chat template."""

    stops: tuple[StopKeyword, ...] = ()

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        # A template without a system role may refuse the message, or drop it in silence.
        self._takes_system = _PROBE in self._try([_entry("system", _PROBE), _entry("user", "Hi")])

    def closing_token(self) -> int | None:
        """The control token that follows an assistant's turn, if there is one."""
        text = self._try([_entry("user", "Hi"), _entry("assistant", _PROBE)])
        _, found, after_turn = text.rpartition(_PROBE)
        if not found:
            return None
        for token in self._vocabulary.encode(after_turn.strip()):
            if self._vocabulary.decode([token]).strip():
                return token if token in self._vocabulary.control else None
        return None

    def reasons_by_default(self) -> bool | None:
        """None if the template has no switch for it."""
        turns = [_entry("user", "Hi")]
        try:
            by_default = self.render("", turns, reasoning=None)
            switched_on = self.render("", turns, reasoning=True)
            switched_off = self.render("", turns, reasoning=False)
        except CaesuraError:
            return None
        if switched_on == switched_off:
            return None
        return by_default != switched_off

    def render(self, system: str, turns: Conversation, reasoning: bool | None) -> str:
        switches = {} if reasoning is None else dict.fromkeys(_REASONING_SWITCHES, reasoning)
        failures = []
        for conversation in self._arrangements(system, turns):
            try:
                return self._apply(conversation, add_generation_prompt=True, **switches)
            except Exception as error:  # a template is a program, and can raise anything
                failures.append(error)
        raise CaesuraError(
            f"The model's chat template refused this chat ({brief(failures[-1])}); try another model."
        ) from failures[-1]

    def _arrangements(self, system: str, turns: Conversation) -> Iterator[Conversation]:
        """The faithful arrangement, then one that every alternating template accepts."""
        if not system:
            yield turns
        elif self._takes_system:
            yield [_entry("system", system), *turns]
        yield _starting_with_user(system, turns)

    def _try(self, conversation: Conversation) -> str:
        """Empty if the template refuses it."""
        try:
            return self._apply(conversation)
        except Exception:
            return ""

    def _apply(self, conversation: Conversation, **options: bool) -> str:
        return str(self._vocabulary.tokenizer.apply_chat_template(conversation, tokenize=False, **options))


def _entry(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _after_system_prompt(system: str, text: str) -> str:
    return f"{system}\n\n{text}" if system else text


def _starting_with_user(system: str, turns: Conversation) -> Conversation:
    """The system prompt leads the user's first turn, or stands in for it."""
    first, *rest = turns
    if first["role"] != "user":
        return [_entry("user", system), *turns]
    return [_entry("user", _after_system_prompt(system, first["content"])), *rest]
