"""What each kind of server takes beyond OpenAI's own fields."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from backend.chat.settings import Settings

_STRENGTHS = {"gentle": 0.5, "normal": 1.0, "strong": 1.6}
_EVERYWHERE = ("temperature", "top_p", "seed", "max_tokens", "frequency_penalty", "presence_penalty")


@dataclass(frozen=True)
class Dialect:
    """The repetition switch moves `field` from `off` by `step` times the strength."""

    repetition_rule: str
    field: str
    off: float
    step: float
    more_settings: dict[str, str] = dataclasses.field(default_factory=dict)  # ours to theirs
    to_continue: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def repetition_note(self) -> str:
        return f"On this server it switches on {self.repetition_rule}, which can also change links and code."

    def fields(self, settings: Settings) -> dict[str, Any]:
        names = {name: name for name in _EVERYWHERE} | self.more_settings
        given = {
            theirs: value
            for ours, theirs in names.items()
            if (value := getattr(settings, ours)) not in (None, ())
        }
        if settings.reduce_repetition:
            given.setdefault(
                self.field, round(self.off + self.step * _STRENGTHS[settings.repetition_strength], 3)
            )
        if settings.reasoning is not None and self.more_settings:
            given["chat_template_kwargs"] = {"enable_thinking": settings.reasoning}
        return given


_FILTERS = {"top_k": "top_k", "min_p": "min_p"}
_BATCHING = Dialect(
    *("the classic repetition penalty", "repetition_penalty", 1, 0.1),
    _FILTERS | {"repetition_penalty": "repetition_penalty", "stop_tokens": "stop_token_ids"},
    {"continue_final_message": True, "add_generation_prompt": False},
)
_BY_OWNER = {
    "llamacpp": Dialect(
        "llama.cpp's DRY rule", "dry_multiplier", 0, 0.8, _FILTERS | {"repetition_penalty": "repeat_penalty"}
    ),
    "vllm": _BATCHING,
    "sglang": _BATCHING,
}


def dialect_of(model: dict[str, Any]) -> Dialect:
    """Servers name themselves as the owner of their models."""
    return _BY_OWNER.get(
        str(model.get("owned_by")), Dialect("a frequency penalty", "frequency_penalty", 0, 0.4)
    )
