"""Spells a request as the JSON that a server takes."""

import json
from dataclasses import dataclass
from typing import Any

from backend.files import well_formed
from backend.generation.formats import RawFormat
from backend.generation.request import Request, Turn
from backend.generation.turns import alternating_turns
from backend.remote.dialects import Dialect
from backend.remote.tool_fields import described, messages_of, offer_of_tools

Body = dict[str, Any]

_BYTES_A_TOKEN = 3.5
_PROMPT_SHARE = 0.8  # of the context
# For a raw reply from a server that does not state its context:
_ASSUMED_CONTEXT = 4_096
_LEAST_ASSUMED_ROOM = 512


def estimate_tokens(text: str) -> int:
    """Only the server could count them, and nothing is sent before the user sends it."""
    return round(len(well_formed(text).encode()) / _BYTES_A_TOKEN)


def tokens_before_turns(request: Request) -> int:
    """An estimate for the system prompt and the tools."""
    tools = [json.dumps(described(tool), ensure_ascii=False) for tool in request.offered_tools]
    return sum(map(estimate_tokens, [request.settings.system_prompt, *tools]))


def tokens_in(turn: Turn) -> int:
    return sum(map(estimate_tokens, turn.texts))


def first_turn_that_fits(request: Request) -> int:
    """Where the prompt starts: at a turn of the user's, so that no result is parted from its call.

    The user's last message is sent, with all that follows it, even if that seems too long.
    """
    if not request.may_drop_turns:
        return 0
    room = _PROMPT_SHARE * (request.settings.context_length or 0) - tokens_before_turns(request)
    earliest_question = None
    for index, turn in reversed(list(enumerate(request.turns))):
        room -= tokens_in(turn)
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
        written = request.continuation.full_text if request.continuation else ""

        body: Body = {"model": self.model_id, "stream": True, "stream_options": {"include_usage": True}}
        body |= self.dialect.fields(request.settings, request.raw)
        if request.logit_bias:
            body["logit_bias"] = {str(token): bias for token, bias in request.logit_bias.items()}
        if not request.raw:
            return body | offer_of_tools(request, self.dialect) | self._chat_fields(request, turns, written)

        prompt = RawFormat().render(request.settings.system_prompt, turns, request.settings) + written
        if self.dialect.raw_needs_length:
            body.setdefault("max_tokens", self._room_after(prompt))
        return body | {"prompt": prompt}

    def _chat_fields(self, request: Request, turns: list[Turn], written: str) -> Body:
        system = request.settings.system_prompt
        messages = [message for turn in turns for message in messages_of(turn, request, self.dialect)]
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
