"""The Responses API has more kinds of tool than a model has. To the model, each is a function."""

import json
from dataclasses import replace
from typing import NamedTuple

from backend.api.dialects.fields import Fields
from backend.api.dialects.tools import Toolbox, read_tool
from backend.api.dialects.writer import Json, arguments_of
from backend.chat.json_schema import JsonSchema
from backend.chat.parts import ToolCall
from backend.generation.turns import paragraphs

_CLIENTS_KINDS = ("function", "custom", "namespace")
# A custom tool takes free text, such as a patch.
_FREE_TEXT = JsonSchema(
    {
        "type": "object",
        "properties": {"input": {"type": "string"}},
        "required": ["input"],
        "additionalProperties": False,
    }
)


class _Origin(NamedTuple):
    name: str
    namespace: str = ""
    is_custom: bool = False


class ResponseTools:
    def __init__(self, body: Fields) -> None:
        """Codex always offers OpenAI's hosted tools too, so beside a client's own they are left out."""
        self.toolbox = Toolbox(body)
        self.offered: list[Json] = []
        self._origins: dict[str, _Origin] = {}  # by the name that the model knows

        hosted = None
        for tool in body.each("tools"):
            if tool.need("type", str) in _CLIENTS_KINDS:
                self._add(tool)
            else:
                hosted = tool
        if hosted and not self.offered:
            raise hosted.unsupported_value("type", "offer a “function” of your own")

    def item_for(self, call: ToolCall) -> Json:
        """The fields of the output item that makes this call."""
        origin = self._origins.get(call.name, _Origin(call.name))
        arguments = arguments_of(call.arguments)
        status = "incomplete" if arguments is None else "completed"
        item = {"call_id": call.id, "name": origin.name, "status": status}
        if origin.namespace:
            item["namespace"] = origin.namespace
        if origin.is_custom:
            return item | {"type": "custom_tool_call", "input": str((arguments or {}).get("input", ""))}
        return item | {"type": "function_call", "arguments": call.arguments}

    def _add(self, source: Fields) -> None:
        kind = source.text("type")
        if kind == "namespace":
            for member in source.each("tools"):
                self._add_function(member, source.need("name", str))
        else:
            self._add_function(source, "")
        unset = dict.fromkeys(("description", "parameters", "strict")) if kind == "function" else {}
        self.offered.append(unset | source.values)

    def _add_function(self, source: Fields, namespace: str) -> None:
        tool = read_tool(source, "parameters")
        origin = _Origin(tool.name, namespace, is_custom=source.text("type") == "custom")
        if origin.is_custom:
            tool = replace(tool, description=_with_grammar(tool.description, source), parameters=_FREE_TEXT)
        tool = replace(tool, name=_full_name(namespace, tool.name))
        self.toolbox.add(tool)
        self._origins[tool.name] = origin


def read_call(item: Fields) -> ToolCall:
    name = _full_name(item.text("namespace"), item.need("name", str))
    if item.text("type") == "custom_tool_call":
        arguments = json.dumps({"input": item.text("input")}, ensure_ascii=False)
    else:
        arguments = item.text("arguments") or "{}"
    return ToolCall(item.need("call_id", str), name, arguments)


def _full_name(namespace: str, name: str) -> str:
    return f"{namespace.rstrip('_')}__{name}" if namespace else name


def _with_grammar(description: str, source: Fields) -> str:
    """The model is shown the grammar, and is not held to it."""
    grammar = source.inner("format").text("definition")
    return paragraphs(description, grammar and f"The input follows this grammar:\n{grammar}")
