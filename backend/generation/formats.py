"""The ways of laying out a conversation for a model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from backend.chat.message import Message
from backend.errors import CaesuraError, brief
from backend.generation.vocabulary import Vocabulary
from backend.stops.keyword import StopKeyword

Turns = list[dict[str, str]]
_PROBE = "Caesura probe"
_REASONING_SWITCHES = ("enable_thinking", "thinking")


class PromptFormat(Protocol):
    stops: tuple[StopKeyword, ...]

    def render(self, system: str, turns: Turns, reasoning: bool | None) -> str:
        """The text after which the model writes its reply."""


def alternating_turns(messages: Sequence[Message], as_text: Callable[[str], str]) -> Turns:
    """Leaves out empty replies and joins neighbours of one role, since many templates refuse both."""
    turns: Turns = []
    for message in messages:
        if not message.content:
            continue
        content = as_text(message.content)
        if turns and turns[-1]["role"] == message.role:
            turns[-1]["content"] += "\n\n" + content
        else:
            turns.append({"role": message.role, "content": content})
    return turns


class RawFormat:
    stops: tuple[StopKeyword, ...] = ()

    def render(self, system: str, turns: Turns, reasoning: bool | None) -> str:
        return (f"{system}\n\n" if system else "") + "".join(turn["content"] for turn in turns)


class PlainFormat:
    """For base models, which have no template and would go on to write the next turn."""

    stops: tuple[StopKeyword, ...] = (StopKeyword("\nUser:"), StopKeyword("\nAssistant:"))

    def render(self, system: str, turns: Turns, reasoning: bool | None) -> str:
        # A reply that stopped at "User:" already ends with the line break.
        lines = [f"{turn['role'].title()}: {turn['content']}".removesuffix("\n") for turn in turns]
        return (f"{system}\n\n" if system else "") + "\n".join([*lines, "Assistant:"])


class TemplateFormat:
    """The model's own chat template."""

    stops: tuple[StopKeyword, ...] = ()

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        # A template without a system role may refuse the message, or drop it in silence.
        self._takes_system = _PROBE in self._probe(("system", _PROBE), ("user", "Hi"))

    def closing_token(self) -> int | None:
        """The control token that follows an assistant's turn, if there is one."""
        _, found, after = self._probe(("user", "Hi"), ("assistant", _PROBE)).rpartition(_PROBE)
        tokens = self._vocabulary.encode(after.strip()) if found else []
        first = next((token for token in tokens if self._vocabulary.decode([token]).strip()), None)
        return first if first in self._vocabulary.control else None

    def reasons_by_default(self) -> bool | None:
        """None if the template has no switch for it."""
        with suppress(CaesuraError):
            usual, on, off = (
                self.render("", [{"role": "user", "content": "Hi"}], s) for s in (None, True, False)
            )
            return None if on == off else usual != off
        return None

    def render(self, system: str, turns: Turns, reasoning: bool | None) -> str:
        failure: Exception = ValueError("no messages")
        switches = {} if reasoning is None else dict.fromkeys(_REASONING_SWITCHES, reasoning)
        for conversation in self._arrangements(system, turns):
            try:
                return self._apply(conversation, add_generation_prompt=True, **switches)
            except Exception as error:  # a template is a program, and can raise anything
                failure = error
        raise CaesuraError(
            f"The model's chat template refused this chat ({brief(failure)}); try another model."
        ) from failure

    def _arrangements(self, system: str, turns: Turns) -> Iterator[Turns]:
        """The faithful arrangement, then one that every alternating template accepts."""
        if self._takes_system or not system:
            yield ([{"role": "system", "content": system}] if system else []) + turns
        opening = turns[0]["content"] if turns[0]["role"] == "user" else ""
        content = "\n\n".join(part for part in (system, opening) if part)
        yield [{"role": "user", "content": content}, *turns[1 if opening else 0 :]]

    def _probe(self, *turns: tuple[str, str]) -> str:
        with suppress(Exception):
            return self._apply([{"role": role, "content": content} for role, content in turns])
        return ""

    def _apply(self, turns: Turns, **options: bool) -> str:
        apply = self._vocabulary.tokenizer.apply_chat_template
        return str(apply(turns, tokenize=False, **options))
