"""What a model lets the user choose about its reasoning, and what a chat's settings come to for it."""

import re
from dataclasses import dataclass, replace

from backend.chat.settings import Effort, Settings

# The words by which a system prompt switches the reasoning of some models. With both, the first counts.
SYSTEM_PROMPT_FLAGS = {False: "/no_think", True: "/think"}
# As a word of its own, and not in "</think>" or "example.org/think". Chinese puts no space before it.
FLAG_WORD = re.compile(r"(?<![A-Za-z0-9/<])(/(?:no_)?think)(?![A-Za-z0-9_/>-])")


@dataclass(frozen=True, kw_only=True)
class ReasoningChoices:
    on_by_default: bool | None = None  # None if there is no switch
    efforts: tuple[Effort, ...] = ()  # from the lowest up
    default_effort: Effort | None = None  # None if it is not known, or is none of the levels
    reads_flags: bool = False

    @property
    def has_switch(self) -> bool:
        return self.on_by_default is not None

    @property
    def always_reasons(self) -> bool:
        """Whether it is known to have levels of effort, and no switch."""
        return self.default_effort is not None and not self.has_switch

    def flagged_by(self, system_prompt: str) -> bool | None:
        """What a flag in the system prompt asks for, if the model reads those."""
        if self.reads_flags:
            for is_on, flag in SYSTEM_PROMPT_FLAGS.items():
                if flag in FLAG_WORD.findall(system_prompt):
                    return is_on
        return None

    def applied_to(self, settings: Settings) -> Settings:
        """The settings, with the switch and the effort as the model will have them."""
        reasoning = self.switch_for(settings)
        effort = self.effort_for(settings)
        return replace(settings, reasoning=reasoning, reasoning_effort=effort)

    def switch_for(self, settings: Settings) -> bool | None:
        if settings.reasoning is not None:
            return settings.reasoning
        flagged = self.flagged_by(settings.system_prompt)
        return self.on_by_default if flagged is None else flagged

    def effort_for(self, settings: Settings) -> Effort | None:
        if settings.reasoning_effort in self.efforts:
            return settings.reasoning_effort
        if self.always_reasons and settings.reasoning is False:
            return self.efforts[0]  # the nearest that it comes to not reasoning
        return self.default_effort
