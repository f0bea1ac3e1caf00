"""The ways of laying out a conversation for a model. `template.py` has the usual one."""

from collections.abc import Callable, Sequence
from typing import Protocol

from backend.chat.settings import Settings
from backend.generation.request import Turn
from backend.stops.keyword import StopKeyword


class PromptFormat(Protocol):
    stops: tuple[StopKeyword, ...]

    def render(self, system: str, turns: list[Turn], settings: Settings) -> str:
        """The text after which the model writes its reply."""


def alternating_turns(turns: Sequence[Turn], as_text: Callable[[str], str]) -> list[Turn]:
    """Leaves out empty replies and joins neighbours of one role, since many templates refuse both."""
    alternating: list[Turn] = []
    for turn in turns:
        if not turn.content:
            continue
        content = as_text(turn.content)
        reasoning = as_text(turn.reasoning)
        if alternating and alternating[-1].role == turn.role:
            earlier = alternating.pop()
            content = paragraphs(earlier.content, content)
            reasoning = paragraphs(earlier.reasoning, reasoning)
        alternating.append(Turn(turn.role, content, reasoning))
    return alternating


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


class RawFormat:
    """The text alone."""

    stops: tuple[StopKeyword, ...] = ()

    def render(self, system: str, turns: list[Turn], settings: Settings) -> str:
        return paragraphs(system, "".join(turn.content for turn in turns))


class PlainFormat:
    """For base models, which have no template and would go on to write the next turn."""

    stops: tuple[StopKeyword, ...] = (StopKeyword("\nUser:"), StopKeyword("\nAssistant:"))

    def render(self, system: str, turns: list[Turn], settings: Settings) -> str:
        lines = []
        for turn in turns:
            content = turn.content.removesuffix("\n")  # a reply that stopped at "User:" ends with one
            lines.append(f"{turn.role.title()}: {content}")
        lines.append("Assistant:")
        return paragraphs(system, "\n".join(lines))
