"""Spells messages, tools, calls and results as the JSON that a server takes."""

import re
from typing import Any

from backend.chat.parts import ToolCall
from backend.chat.tools import Tool
from backend.documents.pictures.data_urls import data_url
from backend.generation.request import Request, Turn
from backend.remote.dialects import Dialect

Json = dict[str, Any]

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


def offer_of_tools(request: Request, dialect: Dialect) -> Json:
    """What every server does unasked is left out, as some refuse these fields."""
    tools = request.offered_tools
    if not tools:
        return {}

    fields: Json = {}
    choice = request.tool_choice
    if isinstance(choice, Tool) and dialect.takes_named_choice:
        fields["tool_choice"] = {"type": "function", "function": {"name": choice.name}}
    elif isinstance(choice, Tool):
        fields["tool_choice"] = "required"
        tools = (choice,)
    elif choice == "required":
        fields["tool_choice"] = "required"
    if not (request.parallel_calls and dialect.parallel_calls_by_default):
        fields["parallel_tool_calls"] = request.parallel_calls
    return {"tools": [described(tool) for tool in tools], **fields}


def described(tool: Tool) -> Json:
    function: Json = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    if tool.strict:
        function["strict"] = True
    return {"type": "function", "function": function}


def messages_of(turn: Turn, request: Request, dialect: Dialect) -> list[Json]:
    """Each result is a message of its own."""
    if turn.results:
        return [{"role": "tool", "tool_call_id": each.call_id, "content": each.text} for each in turn.results]

    message: Json = {"role": turn.role, "content": _content_of(turn)}
    if turn.calls:
        message["tool_calls"] = [_past_call(call, request.tools) for call in turn.calls]
    if turn.calls and turn.reasoning and dialect.takes_reasoning:  # a model goes on with it after the results
        message["reasoning_content"] = turn.reasoning
    return [message]


def _content_of(turn: Turn) -> str | list[Json]:
    """Plain text where that will do, since not every server takes a list of parts."""
    if not turn.images:
        return turn.content
    pictures = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in turn.images]
    return [*pictures, {"type": "text", "text": turn.content}] if turn.content else [*pictures]


def _past_call(call: ToolCall, tools: tuple[Tool, ...]) -> Json:
    """An imported call can have a name such as "web.run", which is not one that OpenAI's API allows."""
    is_offered = any(tool.name == call.name for tool in tools)
    name = call.name if is_offered else _NOT_IN_A_NAME.sub("_", call.name)
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": call.arguments}}
