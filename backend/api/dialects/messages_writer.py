"""Writes the answer of Anthropic's Messages API: a list of blocks, of which one is open at a time."""

from backend.api.dialects.writer import (
    Accepted,
    Ended,
    Json,
    ReplyWriter,
    Usage,
    arguments_of,
    named_frame,
    new_id,
)
from backend.api.errors import ApiError
from backend.chat.events import Called, Event, Finished, FinishReason, Reasoning, Text
from backend.chat.parts import ToolCall

_STOP_REASONS = {
    FinishReason.KEYWORD: "stop_sequence",
    FinishReason.END_OF_TURN: "end_turn",
    FinishReason.TOOL_CALLS: "tool_use",
    FinishReason.LENGTH: "max_tokens",
    FinishReason.CONTEXT_FULL: "model_context_window_exceeded",
    FinishReason.NO_WAY_ROUND: "refusal",
}
# A block of either kind holds its text in the field that has the kind's name.
_EMPTY_BLOCKS: dict[str, Json] = {
    "text": {"type": "text", "text": "", "citations": None},
    "thinking": {"type": "thinking", "thinking": "", "signature": ""},
}
_SIGNATURE = "caesura"  # it proves nothing, but clients drop a thinking block that has none


class MessageWriter(ReplyWriter):
    def __init__(self) -> None:
        super().__init__()
        self._id = new_id("msg_")
        self._blocks: list[Json] = []  # those that are closed
        self._open_kind = ""
        self._pieces: list[str] = []  # of the open block
        self._has_broken_call = False
        self._stop: Json = {
            "stop_reason": None,
            "stop_sequence": None,
            "stop_details": None,
            "container": None,
        }

    def _open(self, accepted: Accepted) -> bytes:
        return named_frame("message_start", message=self._message(Usage(prompt=accepted.prompt_tokens)))

    def write(self, choice: int, event: Event | Ended) -> bytes:
        match event:
            case Text():
                return self._add_piece("text", event.text)
            case Reasoning():
                return self._add_piece("thinking", event.text)
            case Called():
                return self._add_call(event.call)
            case Ended():
                return self._end(event.ending)
        return b""

    def keep_alive(self) -> bytes:
        return named_frame("ping")

    def closing(self) -> bytes:
        return named_frame("message_delta", delta=self._stop, usage=_usage(self.usage)) + named_frame(
            "message_stop"
        )

    def failure(self, error: ApiError) -> bytes:
        return named_frame("error", error=error.for_anthropic()["error"])

    def whole(self) -> Json:
        return self._message(self.usage)

    def _add_piece(self, kind: str, text: str) -> bytes:
        frames = b""
        if kind != self._open_kind:
            frames = self._close_block() + self._start_frame(_EMPTY_BLOCKS[kind])
            self._open_kind = kind
        self._pieces.append(text)
        return frames + self._delta_frame({"type": f"{kind}_delta", kind: text})

    def _add_call(self, call: ToolCall) -> bytes:
        """A block's `input` must be an object, so a call that was cut short is left out."""
        arguments = arguments_of(call.arguments)
        if arguments is None:
            self._has_broken_call = True
            return b""
        block = {
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": {},
            "caller": {"type": "direct"},
        }
        frames = self._close_block() + self._start_frame(block)
        frames += self._delta_frame({"type": "input_json_delta", "partial_json": call.arguments})
        return frames + self._stop_frame(block | {"input": arguments})

    def _end(self, ending: Finished) -> bytes:
        if self._has_broken_call and ending.reason is FinishReason.TOOL_CALLS:
            raise ApiError(502, "The model's tool call is not a JSON object; send the request again.")
        self._stop["stop_reason"] = _STOP_REASONS[ending.reason]
        self._stop["stop_sequence"] = ending.hit.keyword.text if ending.hit else None
        return self._close_block()

    def _close_block(self) -> bytes:
        kind = self._open_kind
        if not kind:
            return b""
        block = _EMPTY_BLOCKS[kind] | {kind: "".join(self._pieces)}
        self._open_kind = ""
        self._pieces = []
        if kind == "text":
            return self._stop_frame(block)
        signature = self._delta_frame({"type": "signature_delta", "signature": _SIGNATURE})
        return signature + self._stop_frame(block | {"signature": _SIGNATURE})

    def _start_frame(self, block: Json) -> bytes:
        return named_frame("content_block_start", index=len(self._blocks), content_block=block)

    def _delta_frame(self, delta: Json) -> bytes:
        return named_frame("content_block_delta", index=len(self._blocks), delta=delta)

    def _stop_frame(self, block: Json) -> bytes:
        self._blocks.append(block)
        return named_frame("content_block_stop", index=len(self._blocks) - 1)

    def _message(self, usage: Usage) -> Json:
        return {
            "id": self._id,
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": self._blocks,
            "usage": _usage(usage),
            **self._stop,
        }


class CountWriter(MessageWriter):
    def whole(self) -> Json:
        assert self.accepted is not None
        return {"input_tokens": self.accepted.prompt_tokens}


def _usage(usage: Usage) -> Json:
    """Here the cached tokens are not part of the input tokens."""
    return {
        "input_tokens": usage.prompt - usage.cached,
        "cache_read_input_tokens": usage.cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.reply,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
        **dict.fromkeys(("cache_creation", "inference_geo", "server_tool_use", "service_tier")),
    }
