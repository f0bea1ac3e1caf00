"""How a chat template is told whether to reason, and how hard. Each maker has other names for that."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from backend.chat.reasoning_choices import FLAG_WORD, SYSTEM_PROMPT_FLAGS, ReasoningChoices
from backend.chat.settings import EFFORTS, Effort, Settings
from backend.generation.vocabulary import Vocabulary

Variables = Mapping[str, object]
Choice = TypeVar("Choice")

_NO_LIMIT = -1
_SWITCHES: tuple[Mapping[bool, Variables], ...] = (
    {on: {"enable_thinking": on, "thinking": on} for on in (False, True)},
    {False: {"thinking_budget": 0}, True: {"thinking_budget": _NO_LIMIT}},
)
_EFFORT_SCALES: tuple[Mapping[Effort, Variables], ...] = (
    {effort: {"reasoning_effort": effort} for effort in EFFORTS},
    {
        "low": {"thinking_budget": 512},
        "medium": {"thinking_budget": 4096},
        "high": {"thinking_budget": _NO_LIMIT},
    },
)
# Some templates copy any effort into the prompt, so this switch is tried only on one that names "none".
_NO_EFFORT_SWITCH: Mapping[bool, Variables] = {
    False: {"reasoning_effort": "none"},
    True: {"reasoning_effort": "high"},
}
_NAMES_NO_EFFORT = re.compile("['\"]none['\"]")


class TemplateSwitches:
    """`first_prompt` renders a short chat from a system prompt and variables. A refusal gives ""."""

    def __init__(self, vocabulary: Vocabulary, first_prompt: Callable[[str, Variables], str]) -> None:
        template = vocabulary.chat_template
        self._vocabulary = vocabulary
        self._first_prompt = first_prompt
        switches = (*_SWITCHES, _NO_EFFORT_SWITCH) if _NAMES_NO_EFFORT.search(template) else _SWITCHES
        self._switch = self._first_that_works(switches, {})
        self._efforts = self._first_that_works(_EFFORT_SCALES, self._switch.get(True, {}))
        reads_flags = SYSTEM_PROMPT_FLAGS[False] in template
        self.choices = ReasoningChoices(
            on_by_default=self._is_on_by_default(reads_flags),
            efforts=tuple(self._efforts),
            default_effort=self._default_effort(),
            reads_flags=reads_flags,
        )

    def variables(self, settings: Settings) -> Variables:
        """An effort counts only while the switch is not off, as the two may set the same variable."""
        variables = dict(self._switch.get(settings.reasoning, {})) if settings.reasoning is not None else {}
        is_switched_off = settings.reasoning is False and self.choices.has_switch
        if settings.reasoning_effort and not is_switched_off:
            variables.update(self._efforts.get(settings.reasoning_effort, {}))
        return variables

    def system_prompt(self, system: str, settings: Settings) -> str:
        """A flag would overrule the switch, so it goes. Where flags are the only switch, one is added."""
        if not self.choices.reads_flags:
            return system
        system = "".join(self._hidden_unless_flag(piece) for piece in FLAG_WORD.split(system))
        if settings.reasoning is None:
            return system

        if self.choices.flagged_by(system) is not None:
            system = FLAG_WORD.sub("", system).strip()
        if self._switch:
            return system
        return f"{system} {SYSTEM_PROMPT_FLAGS[settings.reasoning]}".lstrip()

    def is_hidden_by(self, system: str) -> bool:
        """Whether the switch only changes the template's own system prompt, which this one replaces."""
        return len({self._first_prompt(system, variables) for variables in self._switch.values()}) == 1

    def with_flags_hidden(self, text: str) -> str:
        for flag in SYSTEM_PROMPT_FLAGS.values():
            text = text.replace(flag, self._vocabulary.broken_up(flag))
        return text

    def _hidden_unless_flag(self, text: str) -> str:
        """A template would take the letters of a flag for one wherever they stand, and cut them out."""
        return text if text in SYSTEM_PROMPT_FLAGS.values() else self.with_flags_hidden(text)

    def _first_that_works(
        self, candidates: tuple[Mapping[Choice, Variables], ...], common: Variables
    ) -> dict[Choice, Variables]:
        """The choices that the template accepts, of the first candidate whose choices make a difference."""
        for candidate in candidates:
            prompts = {choice: self._first_prompt("", {**common, **own}) for choice, own in candidate.items()}
            accepted = {choice: prompt for choice, prompt in prompts.items() if prompt}
            if len(set(accepted.values())) > 1:
                return {choice: candidate[choice] for choice in accepted}
        return {}

    def _is_on_by_default(self, reads_flags: bool) -> bool | None:
        if self._switch:
            switched_off = self._first_prompt("", self._switch[False])
        elif reads_flags:
            switched_off = self._first_prompt(SYSTEM_PROMPT_FLAGS[False], {})
        else:
            return None
        return self._first_prompt("", {}) != switched_off

    def _default_effort(self) -> Effort | None:
        switched_on = self._switch.get(True, {})
        by_default = self._first_prompt("", switched_on)
        for effort, variables in self._efforts.items():
            if self._first_prompt("", {**switched_on, **variables}) == by_default:
                return effort
        return None
