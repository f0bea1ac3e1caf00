"""Spells a request as the JSON that a server takes."""

from dataclasses import dataclass
from typing import Any

from backend.files import well_formed
from backend.generation.formats import RawFormat, alternating_turns
from backend.generation.request import Request, Turn
from backend.remote.dialects import Dialect

Body = dict[str, Any]

_BYTES_A_TOKEN = 3.5
_PROMPT_SHARE = 0.8  # of the context
# For a raw reply from a server that does not state its context:
_ASSUMED_CONTEXT = 4_096
_LEAST_ASSUMED_ROOM = 512


def estimate_tokens(text: str) -> int:
    """Only the server could count them, and nothing is sent before the user sends it."""
    return round(len(well_formed(text).encode()) / _BYTES_A_TOKEN)


def first_turn_that_fits(request: Request) -> int:
    """Where the prompt starts. The user's last message is sent even if it seems too long."""
    settings = request.settings
    room = _PROMPT_SHARE * (settings.context_length or 0) - estimate_tokens(settings.system_prompt)
    earliest_question = None
    for index, turn in reversed(list(enumerate(request.turns))):
        room -= estimate_tokens(turn.content)
        if room < 0 and earliest_question is not None:
            return earliest_question
        if turn.role == "user":
            earliest_question = index
    return 0


@dataclass(frozen=True)
class BodyBuilder:
    model_id: str
    dialect: Dialect
    stated_context: int  # 0 if the server gives none

    def build(self, request: Request, first_turn: int) -> Body:
        turns = alternating_turns(request.turns[first_turn:], as_text=str)
        system = request.settings.system_prompt
        written = request.continuation.full_text if request.continuation else ""

        body: Body = {"model": self.model_id, "stream": True, "stream_options": {"include_usage": True}}
        body |= self.dialect.fields(request.settings, request.raw)
        if not request.raw:
            return body | self._chat_fields(system, turns, written)

        prompt = RawFormat().render(system, turns, request.settings) + written
        if self.dialect.raw_needs_length:
            body.setdefault("max_tokens", self._room_after(prompt))
        return body | {"prompt": prompt}

    def _chat_fields(self, system: str, turns: list[Turn], written: str) -> Body:
        messages = [{"role": turn.role, "content": turn.content} for turn in turns]
        if system.strip():
            messages.insert(0, {"role": "system", "content": system})
        if not written:
            return {"messages": messages}
        messages.append({"role": "assistant", "content": written})
        return {**self.dialect.to_continue, "messages": messages}

    def _room_after(self, prompt: str) -> int:
        """Half of what seems to be left: the prompt's size is a guess, and asking for too much is refused."""
        left = (self.stated_context or _ASSUMED_CONTEXT) - estimate_tokens(prompt)
        least = 1 if self.stated_context else _LEAST_ASSUMED_ROOM
        return max(left // 2, least)
