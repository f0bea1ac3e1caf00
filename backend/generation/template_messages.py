"""Turns and tools as the dictionaries that chat templates read."""

import json
from collections.abc import Sequence
from typing import Any

from backend.chat.parts import ToolCall
from backend.chat.tools import Tool
from backend.generation.calls.call_format import CallFormat, as_json
from backend.generation.calls.prompting import as_plain_text, declaration_of
from backend.generation.request import Turn
from backend.generation.vocabulary import Vocabulary

Message = dict[str, Any]


def messages_of(turn: Turn, call_format: CallFormat, reasoning_as_block: bool) -> list[Message]:
    """A reply comes with its reasoning. Whether the model gets to see that is for the template to decide."""
    if turn.results:
        return [
            {"role": "tool", "tool_call_id": result.call_id, "name": result.name, "content": result.text}
            for result in turn.results
        ]
    message: Message = {"role": turn.role, "content": turn.content}
    if turn.images:
        text = [_text_block(turn.content)] if turn.content else []
        message["content"] = [{"type": "image"} for _ in turn.images] + text
    if turn.role != "assistant":
        return [message]

    if reasoning_as_block and turn.reasoning:
        thinking = {"type": "thinking", "thinking": turn.reasoning}
        message["content"] = [thinking, _text_block(turn.content)]
    else:
        message["reasoning_content"] = turn.reasoning
    if turn.calls:
        message["tool_calls"] = [_call(call, call_format) for call in turn.calls]
        message["thinking"] = turn.reasoning  # as gpt-oss names it
    return [message]


def in_blocks(message: Message) -> Message:
    """For a template that takes a message's content only as a list."""
    content = message["content"]
    return message | {"content": [_text_block(content)]} if isinstance(content, str) else message


def tool_variables(tools: Sequence[Tool], vocabulary: Vocabulary) -> dict[str, object]:
    declarations = [declaration_of(tool) for tool in tools]
    if "xml_tools" in vocabulary.chat_template:  # SmolLM3 was trained on bare ones, as Python prints them
        return {"xml_tools": as_plain_text(list(map(str, declarations)), vocabulary)}
    functions = [{"type": "function", "function": declaration} for declaration in declarations]
    return {"tools": as_plain_text(functions, vocabulary)}


def _text_block(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _call(call: ToolCall, call_format: CallFormat) -> dict[str, Any]:
    arguments = json.loads(call.arguments)
    if call_format.pairs and call_format.pairs.values == "bare":
        # The model wrote these as JSON, and a template might print them as Python does.
        nested = {key: as_json(value) for key, value in arguments.items() if isinstance(value, list | dict)}
        arguments |= nested
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
