"""The tools that a model is offered, as plain data."""

from dataclasses import dataclass
from typing import Literal

from backend.chat.json_schema import JsonSchema

NO_ARGUMENTS = JsonSchema({"type": "object", "properties": {}})


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str = ""
    parameters: JsonSchema = NO_ARGUMENTS
    strict: bool = False  # a schema that cannot be enforced is then refused, instead of being loosened


# Whether the model may call a tool, must not, must call any, or must call this one.
ToolChoice = Literal["auto", "none", "required"] | Tool
