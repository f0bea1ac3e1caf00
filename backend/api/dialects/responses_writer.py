"""Writes the answer of OpenAI's Responses API: a list of items, of which one is open at a time."""

import time
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from backend.api.dialects.responses_tools import ResponseTools
from backend.api.dialects.scores import PendingScores, as_entries
from backend.api.dialects.writer import Accepted, Ended, Json, ReplyWriter, named_frame, new_id
from backend.api.errors import ApiError
from backend.chat.events import Called, Event, Finished, FinishReason, Reasoning, Scored, Text
from backend.chat.parts import ToolCall

_WHY_INCOMPLETE = {
    FinishReason.LENGTH: "max_output_tokens",
    FinishReason.CONTEXT_FULL: "max_output_tokens",
    FinishReason.NO_WAY_ROUND: "content_filter",
}


@dataclass(frozen=True)
class _Kind:
    """How an item with one part of text is spelled."""

    id_prefix: str
    item: Json  # its fields while it is empty
    list_name: str  # the field that holds the part
    part_type: str
    part_events: str
    text_events: str


_EMPTY_MESSAGE: Json = {"type": "message", "role": "assistant", "content": []}
_EMPTY_REASONING: Json = {"type": "reasoning", "summary": [], "content": []}
_ANSWER = _Kind("msg_", _EMPTY_MESSAGE, "content", "output_text", "content_part", "output_text")
_REASONING = _Kind("rs_", _EMPTY_REASONING, "content", "reasoning_text", "content_part", "reasoning_text")
_SUMMARY = _Kind(
    "rs_", _EMPTY_REASONING, "summary", "summary_text", "reasoning_summary_part", "reasoning_summary_text"
)


@dataclass
class _OpenItem:
    kind: _Kind
    id: str
    pieces: list[str] = field(default_factory=list)
    scores: list[Json] = field(default_factory=list)

    def part(self) -> Json:
        part = {"type": self.kind.part_type, "text": "".join(self.pieces)}
        return part | {"annotations": [], "logprobs": self.scores} if self.kind is _ANSWER else part


class ResponseWriter(ReplyWriter):
    def __init__(self, echo: Json, tools: ResponseTools, wants_summary: bool) -> None:
        """A client that asks for a summary of the reasoning shows only that, so it gets all of it there."""
        super().__init__()
        self._id = new_id("resp_")
        self._echo = echo
        self._tools = tools
        self._reasoning_kind = _SUMMARY if wants_summary else _REASONING
        self._items: list[Json] = []  # those that are closed
        self._item: _OpenItem | None = None
        self._pending = PendingScores()
        self._outcome: Json = {"status": "in_progress"}
        self._frame_numbers = count()

    def _open(self, accepted: Accepted) -> bytes:
        return self._frame("created", response=self.whole()) + self.keep_alive()

    def write(self, choice: int, event: Event | Ended) -> bytes:
        match event:
            case Text():
                return self._add_piece(_ANSWER, event.text)
            case Reasoning():
                return self._add_piece(self._reasoning_kind, event.text)
            case Scored():
                self._pending.add(event)
            case Called() if event.call.name:
                return self._close_item() + self._add_call(event.call)
            case Ended():
                return self._end(event.ending)
        return b""

    def keep_alive(self) -> bytes:
        """Codex counts only events as signs of life, and no comments."""
        return self._frame("in_progress", response=self.whole())

    def closing(self) -> bytes:
        return self._frame(self._outcome["status"], response=self.whole())

    def failure(self, error: ApiError) -> bytes:
        """OpenAI's package raises at the first of these events, and other clients wait for the second."""
        details = error.for_openai()["error"]
        code = error.code or "server_error"
        self._outcome = {"status": "failed", "error": {"code": code, "message": str(error)}}
        number = next(self._frame_numbers)
        flat = {name: details[name] for name in ("code", "message", "param")}
        return named_frame("error", sequence_number=number, error=details, **flat) + self.closing()

    def whole(self) -> Json:
        assert self.accepted is not None
        settings = self.accepted.settings
        summary = "detailed" if self._reasoning_kind is _SUMMARY else None
        return {
            "id": self._id,
            "object": "response",
            "created_at": self.created,
            "model": self.model,
            "output": self._items,
            "temperature": 1 if settings.temperature is None else settings.temperature,
            "top_p": 1 if settings.top_p is None else settings.top_p,
            "presence_penalty": settings.presence_penalty or 0,
            "frequency_penalty": settings.frequency_penalty or 0,
            "max_output_tokens": settings.max_tokens,
            "reasoning": {"effort": settings.reasoning_effort, "summary": summary},
            "truncation": "disabled",
            "store": False,
            "background": False,
            "service_tier": "default",
            **dict.fromkeys(("previous_response_id", "max_tool_calls")),
            **dict.fromkeys(("completed_at", "incomplete_details", "error", "usage")),
            **self._echo,
            **self._outcome,
        }

    def _add_piece(self, kind: _Kind, text: str) -> bytes:
        frames = b""
        if self._item is None or self._item.kind is not kind:
            frames = self._close_item()
            self._item = _OpenItem(kind, new_id(kind.id_prefix))
            frames += self._item_added(kind.item | {"id": self._item.id})
            frames += self._part_frame(self._item, f"{kind.part_events}.added", part=self._item.part())

        scores = as_entries(self._pending.take()) if kind is _ANSWER else []
        self._item.pieces.append(text)
        self._item.scores += scores
        return frames + self._text_frame(self._item, "delta", scores, delta=text)

    def _close_item(self, status: str = "completed") -> bytes:
        item = self._item
        if item is None:
            return b""
        self._item = None
        part = item.part()
        frames = self._text_frame(item, "done", item.scores, text=part["text"])
        frames += self._part_frame(item, f"{item.kind.part_events}.done", part=part)
        closed = item.kind.item | {"id": item.id, "status": status, item.kind.list_name: [part]}
        return frames + self._item_done(closed)

    def _add_call(self, call: ToolCall) -> bytes:
        item = self._tools.item_for(call) | {"id": new_id("fc_")}
        name = "arguments" if item["type"] == "function_call" else "input"
        events = f"{item['type']}_{name}"
        place = {"item_id": item["id"], "output_index": len(self._items)}

        frames = self._item_added(item | {name: ""})
        frames += self._frame(f"{events}.delta", delta=item[name], **place)
        frames += self._frame(f"{events}.done", name=item["name"], **{name: item[name]}, **place)
        return frames + self._item_done(item)

    def _end(self, ending: Finished) -> bytes:
        usage = self.usage
        why = _WHY_INCOMPLETE.get(ending.reason)
        self._outcome = {
            "status": "incomplete" if why else "completed",
            "incomplete_details": {"reason": why} if why else None,
            "completed_at": None if why else int(time.time()),
            "usage": {
                "input_tokens": usage.prompt,
                "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": 0},
                "output_tokens": usage.reply,
                "output_tokens_details": {"reasoning_tokens": usage.reasoning},
                "total_tokens": usage.prompt + usage.reply,
            },
        }
        return self._close_item(self._outcome["status"])

    def _item_added(self, item: Json) -> bytes:
        item = item | {"status": "in_progress"}
        return self._frame("output_item.added", output_index=len(self._items), item=item)

    def _item_done(self, item: Json) -> bytes:
        self._items.append(item)
        return self._frame("output_item.done", output_index=len(self._items) - 1, item=item)

    def _text_frame(self, item: _OpenItem, stage: str, scores: list[Json], **fields: Any) -> bytes:
        if item.kind is _ANSWER:
            fields["logprobs"] = scores
        return self._part_frame(item, f"{item.kind.text_events}.{stage}", **fields)

    def _part_frame(self, item: _OpenItem, event: str, **fields: Any) -> bytes:
        fields[f"{item.kind.list_name}_index"] = 0
        return self._frame(event, item_id=item.id, output_index=len(self._items), **fields)

    def _frame(self, event: str, **fields: Any) -> bytes:
        return named_frame(f"response.{event}", sequence_number=next(self._frame_numbers), **fields)
