"""The ways of laying out a conversation for a model. `template.py` has the usual one."""

from typing import Protocol

from backend.chat.settings import Settings
from backend.generation.request import Turn
from backend.generation.turns import alternating_turns, paragraphs  # noqa: F401
from backend.stops.keyword import StopKeyword


class PromptFormat(Protocol):
    stops: tuple[StopKeyword, ...]

    def render(self, system: str, turns: list[Turn], settings: Settings) -> str:
        """The text after which the model writes its reply."""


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
