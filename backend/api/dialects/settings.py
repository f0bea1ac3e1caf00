"""From a request's fields and the user's preset to `Settings`."""

from dataclasses import fields, replace
from typing import Any, Literal

from backend.api.dialects.fields import Fields
from backend.api.dialects.order import SEED_COUNT
from backend.chat.settings import Settings
from backend.generation.steering.shape import grammar_of
from backend.generation.turns import paragraphs
from backend.stops.keyword import StopKeyword, check_count

_LISTS = ("stops", "avoid", "stop_tokens")
_KEYWORDS = str | list[str | StopKeyword]
_EFFORTS = {"minimal": "low", "xhigh": "high", "max": "high"}  # other APIs' levels, and the nearest of ours
# Every field of `Settings` is a field of a request. These come in other forms too, and have own readers.
_READ_APART = {"stops", "avoid", "seed", "top_k", "max_tokens", "reasoning", "reasoning_effort"}
_PLAIN_FIELDS = [field for field in fields(Settings) if field.name not in _READ_APART]


class SettingsReader:
    """It reads what all the APIs share. A dialect then adds what it spells in its own way."""

    def __init__(self, body: Fields, preset: Settings) -> None:
        self.settings = preset
        self._body = body

        for field in _PLAIN_FIELDS:
            self.put(field.name, body.get(field.name, field.type), body, field.name)
        for name in ("stops", "avoid"):
            keywords = body.get(name, _KEYWORDS)
            self.put(name, [keywords] if isinstance(keywords, str) else keywords, body, name)
        if (seed := body.get("seed", int)) is not None:
            self.put("seed", seed % SEED_COUNT, body, "seed")  # OpenAI allows negative ones
        if (top_k := body.get("top_k", int)) is not None:
            self.put("top_k", 0 if top_k == -1 else top_k, body, "top_k")  # -1 is vLLM's "off"
        self.read_limit("max_tokens")
        self._read_reasoning()

    def put(self, setting: str, value: Any, source: Fields, name: str) -> None:
        """A list or a system prompt is added to the preset's, and any other value replaces the preset's."""
        if value is None:
            return
        if setting in _LISTS:
            value = (*getattr(self.settings, setting), *value)
        elif setting == "system_prompt":
            value = paragraphs(self.settings.system_prompt, value)

        with source.blaming(name):
            self.settings = replace(self.settings, **{setting: value})
            if setting == "json_schema" and self.settings.schema is not None:
                grammar_of(self.settings.schema)

    def put_if_unset(self, setting: str, value: Any) -> None:
        """For an API's own default."""
        if getattr(self.settings, setting) is None:
            self.settings = replace(self.settings, **{setting: value})

    def read_limit(self, name: str) -> None:
        limit = self._body.get(name, int)
        if limit != -1:  # llama.cpp's "no limit"
            self.put("max_tokens", limit, self._body, name)

    def read_stop(self, name: str) -> None:
        """Unlike `stops`, it matches letter case, as the clients of these APIs expect."""
        given = self._body.get(name, str | list[str], [])
        texts = [given] if isinstance(given, str) else given
        with self._body.blaming(name):
            check_count(len(texts))
            keywords = [StopKeyword(text, match_case=True) for text in texts if text]
        self.put("stops", keywords or None, self._body, name)

    def read_format(self, form: Fields) -> None:
        """`form` has a `type`, and a schema either beside that or one level down."""
        kind = form.get("type", Literal["text", "json_object", "json_schema"], "text")
        if kind != "text":
            holder = form.inner("json_schema") if form.has("json_schema", dict) else form
            self.put("json_schema", holder.get("schema", dict) or {"type": "object"}, holder, "schema")

    def read_effort(self, source: Fields, name: str) -> None:
        effort = source.get(name, str)
        if effort == "none":
            self.put("reasoning", False, source, name)
        else:
            self.put("reasoning_effort", _EFFORTS.get(effort, effort), source, name)

    def _read_reasoning(self) -> None:
        """As Anthropic, vLLM, OpenAI and Caesura ask for it. Where they disagree, the last wins."""
        body = self._body
        thinking = body.inner("thinking")
        if kind := thinking.text("type"):
            self.put("reasoning", kind != "disabled", thinking, "type")
        self.put("thinking_budget", thinking.get("budget_tokens", int), thinking, "budget_tokens")

        variables = body.inner("chat_template_kwargs")
        self.put("reasoning", variables.get("enable_thinking", bool), variables, "enable_thinking")
        self.read_effort(variables, "reasoning_effort")
        variables.refuse_unread(harmless=())

        self.read_effort(body, "reasoning_effort")
        if body.has("reasoning", dict):
            reasoning = body.inner("reasoning")
            self.put("reasoning", reasoning.get("enabled", bool), reasoning, "enabled")
            self.put("thinking_budget", reasoning.get("max_tokens", int), reasoning, "max_tokens")
            self.read_effort(reasoning, "effort")
        else:
            self.put("reasoning", body.get("reasoning", bool), body, "reasoning")
