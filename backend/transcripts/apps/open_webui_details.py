"""Takes apart the text of an Open WebUI reply, which has reasoning and tools in it as <details>."""

import html
import re
from collections import Counter
from typing import Any

from backend.transcripts.apps import tools
from backend.transcripts.turn import Turn
from backend.transcripts.values import Record, json_in

_DETAILS = re.compile(
    r'<details\s+type="(?P<type>reasoning|tool_calls|code_interpreter)"(?P<attributes>[^>]*)>'
    r"(?P<body>.*?)</details>\s*",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r'\s(\w+)="([^"]*)"')
_MOST_DETAILS = 1000  # each that is never closed costs a search to the end of the text
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)
_FENCE_LINE = re.compile(r"\A```.*\n|\n```\Z")


def turn_from_details(text: str, left_out: Counter[str]) -> Turn:
    if "</details>" not in text or text.count("<details") >= _MOST_DETAILS:
        return Turn(text=text)
    turn = Turn()
    thoughts = []
    position = 0
    for details in _DETAILS.finditer(text):
        turn.text += text[position : details.start()]
        position = details.end()
        body = details["body"].rpartition("</summary>")[2]
        if details["type"] == "reasoning":
            thoughts.append(_QUOTE_MARK.sub("", html.unescape(body).strip()))
            turn.reasoning = "\n\n".join(thoughts)
            continue
        call = _call_in(details, body.strip())
        if call.get("name"):
            turn.text = turn.text.strip()
            thoughts = []
        tools.add_calls(turn, [call], left_out)
    turn.text += text[position:]
    return turn


def as_code_call(code: Any, output: Any) -> Record:
    """A run of the code interpreter, as a call with its result."""
    return {"type": "tool_call", "name": "code_interpreter", "arguments": {"code": code}, "output": output}


def _call_in(details: re.Match[str], body: str) -> Record:
    """Older releases have the result in an attribute, and newer ones in the body."""
    attributes = {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(details["attributes"])}
    if details["type"] == "code_interpreter":
        return as_code_call(_FENCE_LINE.sub("", body), _unquoted(attributes.get("output")))
    result = attributes.get("result", html.unescape(body))
    return {
        "id": attributes.get("id"),
        "name": attributes.get("name"),
        "arguments": _unquoted(attributes.get("arguments")),
        "output": _unquoted(result) if attributes.get("done") == "true" else None,
    }


def _unquoted(text: str | None) -> str | None:
    """A value is written as JSON, even one that was a text of JSON already."""
    value = json_in(text)
    return value if isinstance(value, str) else text
