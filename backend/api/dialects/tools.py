"""Reads the tools that a request offers."""

from dataclasses import replace
from typing import Literal

from backend.api.dialects.fields import Fields
from backend.api.errors import quoted
from backend.chat.json_schema import JsonSchema
from backend.chat.tools import NO_ARGUMENTS, Tool, ToolChoice
from backend.generation.request import Request

MAX_TOOLS = 512
_Mode = Literal["auto", "none", "required"]


def read_tool(source: Fields, schema_field: str) -> Tool:
    name = source.need("name", str)
    if not name.strip():
        raise source.invalid("name", "It is empty; give the tool a name.")
    schema = source.get(schema_field, dict)
    with source.blaming(schema_field):
        parameters = JsonSchema(schema) if schema else NO_ARGUMENTS
    return Tool(name, source.text("description"), parameters, source.get("strict", bool, False))


class Toolbox:
    def __init__(self, body: Fields) -> None:
        self._body = body
        self._tools: dict[str, Tool] = {}

    def add(self, tool: Tool) -> None:
        if tool.name in self._tools:
            raise self._body.invalid("tools", f"Two tools are called {quoted(tool.name)}; rename one.")
        if len(self._tools) == MAX_TOOLS:
            raise self._body.invalid("tools", f"There can be at most {MAX_TOOLS} tools; offer fewer.")
        self._tools[tool.name] = tool

    def named_by(self, source: Fields) -> Tool:
        name = source.need("name", str)
        if name not in self._tools:
            raise source.invalid("name", f"No tool is called {quoted(name)}; name one from “tools”.")
        return self._tools[name]

    def offered_in(self, request: Request, choice: ToolChoice, parallel_calls: bool) -> Request:
        if choice == "required" and not self._tools:
            raise self._body.invalid("tool_choice", "It requires a call, but there are no tools; add some.")
        tools = tuple(self._tools.values())
        return replace(request, tools=tools, tool_choice=choice, parallel_calls=parallel_calls)

    def offered_as_openai_does(self, request: Request) -> Request:
        """Chat Completions wraps a choice in an object that has the name of its type. Responses does not."""
        parallel_calls = self._body.get("parallel_tool_calls", bool, True)
        if not self._body.has("tool_choice", dict):
            return self.offered_in(request, self._body.get("tool_choice", _Mode, "auto"), parallel_calls)

        choice = self._body.inner("tool_choice")
        kind = choice.need("type", Literal["function", "custom", "allowed_tools"])
        if kind != "allowed_tools":
            return self.offered_in(request, self.named_by(_unwrapped(choice)), parallel_calls)

        allowed = _unwrapped(choice)
        tools = [self.named_by(_unwrapped(listed)) for listed in allowed.each("tools")]
        self._tools = {tool.name: tool for tool in tools}
        return self.offered_in(request, allowed.get("mode", _Mode, "auto"), parallel_calls)


def _unwrapped(source: Fields) -> Fields:
    kind = source.text("type")
    return source.inner(kind) if source.has(kind, dict) else source
