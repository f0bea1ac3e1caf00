"""Reads a request of Anthropic's Messages API."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from backend.api.dialects.conversation import Conversation, text_in
from backend.api.dialects.fields import Fields
from backend.api.dialects.messages_writer import CountWriter, MessageWriter
from backend.api.dialects.order import Order
from backend.api.dialects.settings import SettingsReader
from backend.api.dialects.tools import Toolbox, read_tool
from backend.chat.parts import ToolCall
from backend.chat.settings import RANGES, Settings
from backend.chat.tools import ToolChoice
from backend.generation.request import Request

# Coding agents send new fields with each release, so here only those that are known to matter are refused.
_REFUSED = {
    "mcp_servers": "call those servers yourself, and offer their tools",
    "container": "run code with a tool of your own",
    **dict.fromkeys(("thread", "resumption"), "nothing is stored, so send the whole conversation"),
    **dict.fromkeys(("n", "logprobs", "logit_bias"), "use /v1/chat/completions"),
    "stop": "use “stop_sequences”",
    "response_format": "use “output_config.format”",
}
# Claude Code starts its system prompt with a line that changes with each request, which would void the cache.
_BILLING_LINE = "x-anthropic-billing-header:"
_MODES: dict[str, ToolChoice] = {"auto": "auto", "none": "none", "any": "required"}


def read(body: Fields, preset: Settings) -> Order:
    model = body.need("model", str)
    body.need("max_tokens", int)
    return Order(model, [_request(body, preset)], MessageWriter(), body.get("stream", bool, False))


def read_for_count(body: Fields, preset: Settings) -> Order:
    """A prompt that is too long for the usual context can still be counted."""
    model = body.need("model", str)
    request = _request(body, preset)
    settings = replace(request.settings, context_length=int(RANGES["context_length"].high))
    return Order(model, [replace(request, settings=settings)], CountWriter(), only_counts=True)


def _request(body: Fields, preset: Settings) -> Request:
    body.refuse(_REFUSED)
    reader = SettingsReader(body, preset)
    reader.read_stop("stop_sequences")
    output = body.inner("output_config")
    reader.read_effort(output, "effort")
    reader.read_format(body.inner("output_format"))
    reader.read_format(output.inner("format"))
    reader.put_if_unset("reasoning", False)

    request = _conversation(body).request(reader.settings, body, "messages")
    return _with_tools(request, body)


def _conversation(body: Fields) -> Conversation:
    conversation = Conversation()
    system = text_in(body, "system")
    conversation.add_text("system", system.partition("\n")[2] if system.startswith(_BILLING_LINE) else system)

    body.need("messages", list)
    for message in body.each("messages"):
        role = message.need("role", Literal["user", "assistant", "system"])
        if message.has("content", list):
            _add_blocks(conversation, role, message.each("content"))
        else:
            conversation.add_text(role, message.need("content", str))
    return conversation


def _add_blocks(conversation: Conversation, role: str, blocks: Iterable[Fields]) -> None:
    """Text and pictures go last, since results must follow their calls directly."""
    parts = []
    for block in blocks:
        match role, block.need("type", str):
            case "assistant", "thinking":
                conversation.add_reasoning(block.text("thinking"))
            case "assistant", "redacted_thinking":
                pass  # only the service that wrote it can read it
            case "assistant", "tool_use":
                arguments = json.dumps(block.get("input", dict, {}), ensure_ascii=False)
                conversation.add_call(ToolCall(block.need("id", str), block.need("name", str), arguments))
            case "user", "tool_result":
                is_error = block.get("is_error", bool, False)
                conversation.add_result(block, "tool_use_id", "content", is_error)
            case _:
                parts.append(block)
    conversation.add_parts(role, parts)


def _with_tools(request: Request, body: Fields) -> Request:
    toolbox = Toolbox(body)
    for tool in body.each("tools"):
        if tool.text("type") not in ("", "custom"):
            raise tool.unsupported_value("type", "offer a tool of your own, with an “input_schema”")
        toolbox.add(read_tool(tool, "input_schema"))

    given = body.inner("tool_choice")
    kind = given.get("type", Literal["auto", "none", "any", "tool"], "auto")
    choice = toolbox.named_by(given) if kind == "tool" else _MODES[kind]
    return toolbox.offered_in(request, choice, not given.get("disable_parallel_tool_use", bool, False))
