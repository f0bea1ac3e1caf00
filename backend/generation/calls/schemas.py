"""Takes a tool's JSON schema apart, and loosens one that llguidance cannot follow."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from backend.chat.tools import Tool

if TYPE_CHECKING:  # it is imported when tools are first offered
    from llguidance import LLTokenizer

Schema = dict[str, Any]

# llguidance passes over the keywords and formats that it lacks, and takes "oneOf" for "anyOf".
LENIENT = {"lenient": True, "coerce_one_of": True}
ANY_ARGUMENTS: Schema = {"type": "object"}
_TYPES = ("string", "number", "boolean", "null", "array", "object")
_COMBINING = {"$ref", "allOf", "anyOf", "oneOf", "patternProperties"}
_ROOT = "#/$defs/arguments"


def arguments_schema(tool: Tool) -> Schema:
    """Its references point into its own `$defs`, so a part of it needs only those to stand alone.

    Where it lists properties and is silent about others, there are no others: a tool would ignore them.
    """
    schema: Schema = _with_references_moved(dict(tool.parameters))
    for keyword in ("$schema", "$id", "x-guidance"):
        schema.pop(keyword, None)
    schema["type"] = "object"

    properties = schema.get("properties")
    if isinstance(properties, dict) and _COMBINING.isdisjoint(schema):
        schema["properties"] = properties | {key: {} for key in required_of(schema) if key not in properties}
        schema.setdefault("additionalProperties", False)
    return {**schema, "$defs": {"arguments": schema}} if '"$ref"' in tool.parameters.text else schema


def part_of(whole: Schema, part: Any) -> Schema:
    """A schema within `whole`, made to stand alone."""
    if not isinstance(part, dict):
        return {"enum": []} if part is False else {}
    return {**part, "$defs": whole["$defs"]} if "$defs" in whole and "$ref" in str(part) else part


def required_of(schema: Schema) -> list[str]:
    required = schema.get("required")
    return [key for key in required if isinstance(key, str)] if isinstance(required, list) else []


def alternatives(schema: Schema) -> Iterator[Schema]:
    """Schemas that together allow the same. Each has a `const` or one `type`, and combines no others."""
    rest = dict(schema)
    if "$ref" in rest:
        target = _target(rest.pop("$ref"), schema)
        yield from alternatives(_merged(rest, target))
    elif "allOf" in rest:
        for other in rest.pop("allOf"):
            rest = _merged(rest, _target(other["$ref"], schema) if "$ref" in other else other)
        yield from alternatives(rest)
    elif "anyOf" in rest or "oneOf" in rest:
        for option in rest.pop("anyOf", None) or rest.pop("oneOf"):
            yield from alternatives(_merged(rest, part_of(schema, option)))
    elif "const" in rest or "enum" in rest:
        yield from ({"const": value} for value in ([rest["const"]] if "const" in rest else rest["enum"]))
    else:
        types = rest.get("type", _TYPES)
        yield from ({**rest, "type": kind} for kind in ([types] if isinstance(types, str) else types))


def is_string(alternative: Schema) -> bool:
    return alternative.get("type") == "string" or isinstance(alternative.get("const"), str)


def properties_of(schema: Schema) -> dict[str, Schema]:
    """What each key may have, in any of the schema's alternatives."""
    options: dict[str, list[Any]] = {}
    for alternative in alternatives(schema):
        for key, rules in alternative.get("properties", {}).items():
            options.setdefault(key, []).append(rules)
    return {key: part_of(schema, {"anyOf": rules}) for key, rules in options.items()}


def is_meant_as_json(text: str, schema: Schema) -> bool:
    """Whether a value without quotes is other than a string. `12` is a string only if it has to be."""
    from llguidance import LLMatcher

    kinds = {is_string(alternative) for alternative in alternatives(schema)}
    if True not in kinds:
        return True
    if False not in kinds or text.startswith('"'):
        return False
    grammar = LLMatcher.grammar_from_json_schema(json.dumps({**schema, "x-guidance": LENIENT}))
    matcher = LLMatcher(_byte_tokenizer(), grammar, log_level=0)
    return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()


def loosened(schema: Schema, compiles: Callable[[Schema], bool]) -> Schema:
    """It keeps the keys, and as much of the rules for each as compiles."""
    if compiles(schema):
        return schema
    if not isinstance(schema.get("properties"), dict):
        return ANY_ARGUMENTS

    plain_definitions = _without_patterns({"$defs": schema["$defs"]}) if "$defs" in schema else {}

    def with_properties(properties: Schema) -> Schema:
        required = [key for key in required_of(schema) if key in properties]
        rules = {"properties": properties, "required": required, "additionalProperties": False}
        return part_of(plain_definitions, ANY_ARGUMENTS | rules)

    kept: Schema = {}
    for key, rules in schema["properties"].items():
        only_type = {"type": rules.get("type")} if isinstance(rules, dict) else {}
        candidates = (rules, _without_patterns(rules), only_type)
        usable = (each for each in candidates if compiles(with_properties({key: each}) | {"required": [key]}))
        kept[key] = next(usable, {})
    return with_properties(kept) if compiles(with_properties(kept)) else ANY_ARGUMENTS


def _with_references_moved(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_references_moved(item) for item in value]
    if not isinstance(value, dict):
        return value
    moved = {key: _with_references_moved(item) for key, item in value.items()}
    reference = moved.get("$ref")
    if isinstance(reference, str) and (reference == "#" or reference.startswith("#/")):
        moved["$ref"] = _ROOT + reference.removeprefix("#")
    return moved


def _without_patterns(value: Any) -> Any:
    """A property that is called "pattern" has a schema, and not a string, so it stays."""
    if isinstance(value, list):
        return [_without_patterns(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_patterns(item)
        for key, item in value.items()
        if not (key == "pattern" and isinstance(item, str))
    }


def _target(reference: str, schema: Schema) -> Schema:
    """Raises `LookupError` for one that leads nowhere, or out of the schema."""
    target: Any = {"#": schema}
    for step in unquote(reference).split("/"):
        key = step.replace("~1", "/").replace("~0", "~")
        target = target[int(key) if isinstance(target, list) else key]
    return part_of(schema, target)


def _merged(first: Schema, second: Schema) -> Schema:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | second["properties"]
    if "required" in merged:
        merged["required"] = [*required_of(first), *required_of(second)]
    return merged


@cache
def _byte_tokenizer() -> "LLTokenizer":
    from llguidance import LLTokenizer

    return LLTokenizer("byte")
