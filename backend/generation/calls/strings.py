"""Lark terminals for strings that have no escapes, and so must not hold the text that ends them."""

import re

from backend.generation.calls.call_format import as_json
from backend.generation.calls.schemas import Schema

_ANY_TEXT = "(?s:.*)"
_DATE = "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])"
STRING_FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}T{_TIME}",
    "uuid": "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
}


def string_without(end: str, schema: Schema) -> str:
    if "const" in schema:
        return as_json(schema["const"])
    return " & ".join([_lengths_of(schema), *_patterns_of(schema), _not_holding(end)])


def string_through(end: str, schema: Schema) -> str:
    """The string and its end, for a rule that stops at its first match.

    An end must then be barred only where the string is not yet valid. Barring it everywhere would take
    llguidance beyond its limits when the length has a bound.
    """
    if "const" in schema:
        return as_json(schema["const"] + end)
    patterns = _patterns_of(schema)
    terms = [_lengths_of(schema), *patterns]
    if patterns and "maxLength" in schema:
        terms.append(f"/[^{re.escape(end.strip()[0])}]*/")
    elif patterns:
        terms.append(_not_holding(end.strip()))
    elif least := schema.get("minLength"):
        terms.append(f"~(/(?s:.{{0,{least - 1}}})/ {as_json(end.rstrip())} /{_ANY_TEXT}/)")
    return f"({' & '.join(terms)}) {as_json(end)}"


def _lengths_of(schema: Schema) -> str:
    most = int(schema["maxLength"]) if "maxLength" in schema else ""
    return f"/(?s:.{{{int(schema.get('minLength', 0))},{most}}})/"


def _patterns_of(schema: Schema) -> list[str]:
    from llguidance import regex_to_lark

    patterns = []
    if pattern := schema.get("pattern"):
        before = "" if pattern.startswith("^") else _ANY_TEXT
        after = "" if pattern.endswith("$") else _ANY_TEXT
        patterns.append(before + regex_to_lark(pattern, "dw") + after)
    if schema.get("format") in STRING_FORMATS:
        patterns.append(STRING_FORMATS[schema["format"]])
    return [f"/{pattern}/" for pattern in patterns]


def _not_holding(text: str) -> str:
    return f"~(/{_ANY_TEXT}/ {as_json(text)} /{_ANY_TEXT}/)"
