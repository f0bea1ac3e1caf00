"""A few words on what is set in each folded section of the right panel."""

from typing import NamedTuple

from backend import Settings
from backend.chat.chat import one_line
from backend.chat.settings import RANGES
from backend.stops.notation import visible
from gui.state.chats.chats import Chats
from gui.state.models.model import ModelState
from gui.state.replies.reasoning import ReasoningSettings
from gui.state.replies.shape import Shape

SAMPLING = ("temperature", "top_k", "top_p", "min_p", "seed", "max_tokens", "context_length")
PENALTIES = ("repetition_penalty", "frequency_penalty", "presence_penalty")

_SHOWN_CHARACTERS = 200
_SHAPES = {"off": "", "any JSON": "Any JSON", "schema": "JSON schema"}


class Summary(NamedTuple):
    text: str = ""  # empty if nothing is set
    is_warning: bool = False


class Summaries:
    def __init__(self, chats: Chats, model: ModelState, reasoning: ReasoningSettings, shape: Shape) -> None:
        self._chats = chats
        self._model = model
        self._reasoning = reasoning
        self._shape = shape

    def of_avoid(self) -> Summary:
        count = sum(phrase.enabled for phrase in self._settings.avoided_phrases)
        if not count:
            return Summary()
        return self._for_local_models("1 phrase" if count == 1 else f"{count:,} phrases")

    def of_system_prompt(self) -> Summary:
        return Summary(one_line(self._settings.system_prompt.lstrip()[:_SHOWN_CHARACTERS]))

    def of_start(self) -> Summary:
        start = self._settings.start_with[:_SHOWN_CHARACTERS]
        return self._for_local_models(f"“{visible(start)}”") if start else Summary()

    def of_shape(self) -> Summary:
        if self._shape.problem:
            return Summary("The schema has an error", is_warning=True)
        return Summary(_SHAPES[self._shape.mode])

    def of_thinking(self) -> Summary:
        reasoning = self._reasoning
        if reasoning.choices.has_switch and not reasoning.is_on:
            return Summary("Off")

        words = ["On"] if reasoning.choices.has_switch else []
        if reasoning.is_on and reasoning.effort:
            words.append(reasoning.effort.capitalize())
        budget = self._settings.thinking_budget
        if budget is None:
            return Summary(" · ".join(words))
        if self._model.is_on_server:
            return Summary(" · ".join([*words, "no budget on a server"]), is_warning=True)
        return Summary(" · ".join([*words, f"{budget:,} tokens"]))

    def of_sampling(self) -> Summary:
        return Summary(" · ".join(self._numbers_set(SAMPLING)))

    def of_penalties(self) -> Summary:
        words = [number.replace(" penalty", "") for number in self._numbers_set(PENALTIES)]
        if self._settings.penalize_prompt:
            words.append("Prompt counts")
        return Summary(" · ".join(words))

    @property
    def _settings(self) -> Settings:
        return self._chats.current.settings

    def _numbers_set(self, names: tuple[str, ...]) -> list[str]:
        values = {RANGES[name].label: getattr(self._settings, name) for name in names}
        return [f"{label} {spelled(value)}" for label, value in values.items() if value is not None]

    def _for_local_models(self, text: str) -> Summary:
        if self._model.is_on_server:
            return Summary("Not with a server", is_warning=True)
        return Summary(text)


def spelled(value: float | None) -> str:
    return "" if value is None else str(value).removesuffix(".0")
