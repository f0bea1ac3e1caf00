"""Reads a request of OpenAI's Responses API. Nothing is stored, so each brings its whole conversation."""

from dataclasses import replace
from typing import Literal

from backend.api.dialects.conversation import Conversation, text_in
from backend.api.dialects.fields import Fields
from backend.api.dialects.order import Likeliest, Order
from backend.api.dialects.responses_tools import ResponseTools, read_call
from backend.api.dialects.responses_writer import ResponseWriter
from backend.api.dialects.settings import SettingsReader
from backend.api.dialects.writer import Json
from backend.chat.settings import Settings
from backend.generation.request import Request

_NOT_STORED = "nothing is stored, so send the whole conversation as “input”"
# Coding agents send new fields with each release, so here only those that are known to matter are refused.
_REFUSED = {
    **dict.fromkeys(("previous_response_id", "conversation", "prompt"), _NOT_STORED),
    "background": "wait for the response, or stream it",
    "moderation": "leave it out",
    **dict.fromkeys(("n", "logit_bias"), "use /v1/chat/completions"),
    "response_format": "use “text.format”",
}
_Role = Literal["system", "developer", "user", "assistant"]


def read(body: Fields, preset: Settings) -> Order:
    model = body.need("model", str)
    body.refuse(_REFUSED)
    reader = SettingsReader(body, preset)
    reader.read_limit("max_output_tokens")
    reader.read_stop("stop")
    reader.read_format(body.inner("text").inner("format"))

    tools = ResponseTools(body)
    request = _conversation(body).request(reader.settings, body, "input")
    request = replace(tools.toolbox.offered_as_openai_does(request), logprobs=_likeliest(body))

    wants_summary = body.has("reasoning", dict) and bool(body.inner("reasoning").text("summary"))
    writer = ResponseWriter(_echo(body, request, tools), tools, wants_summary)
    return Order(model, [request], writer, body.get("stream", bool, False))


def _conversation(body: Fields) -> Conversation:
    conversation = Conversation()
    conversation.add_text("system", body.text("instructions"))
    given = body.need("input", str | list)
    if isinstance(given, str):
        conversation.add_text("user", given)
        return conversation

    for item in body.each("input"):
        match item.get("type", str, "message"):
            case "message":
                conversation.add_message(item.need("role", _Role), item, "content")
            case "reasoning":
                conversation.add_reasoning(text_in(item, "content") or text_in(item, "summary"))
            case "function_call" | "custom_tool_call":
                conversation.add_call(read_call(item))
            case "function_call_output" | "custom_tool_call_output":
                conversation.add_result(item, "call_id", "output")
            case "item_reference":
                raise item.unsupported_value("type", _NOT_STORED)
            case _:
                raise item.unsupported_value("type", "send messages, reasoning, calls and their outputs")
    return conversation


def _likeliest(body: Fields) -> int | None:
    count: int = body.get("top_logprobs", Likeliest, 0)
    return count if count or "message.output_text.logprobs" in body.get("include", list[str], []) else None


def _echo(body: Fields, request: Request, tools: ResponseTools) -> Json:
    """The fields in which a response repeats its request."""
    return {
        "instructions": body.get("instructions", str),
        "tools": tools.offered,
        "tool_choice": body.get("tool_choice", str | dict, "auto"),
        "parallel_tool_calls": request.parallel_calls,
        "text": {"format": body.inner("text").get("format", dict) or {"type": "text"}},
        "top_logprobs": request.logprobs or 0,
        "metadata": body.get("metadata", dict, {}),
        "prompt_cache_key": body.get("prompt_cache_key", str),
        "safety_identifier": body.get("safety_identifier", str),
    }
