"""One chat with a tool call, as each app would export it. The layouts follow the apps' own."""

import html
import json

ARGUMENTS = {"city": "Bodø"}
AS_TEXT = json.dumps(ARGUMENTS, ensure_ascii=False)
QUESTION = "Will it rain?"
PREAMBLE = "Let me look."
RESULT = 'Rain <b>"all"</b> day'
ANSWER = "Yes."


def _text(value):
    return {"type": "text", "text": value}


def _user(**more):
    return {"role": "user", "content": QUESTION} | more


_OPENAI_CALL = {"id": "c1", "type": "function", "function": {"name": "forecast", "arguments": AS_TEXT}}
_TOOL_USE = {"type": "tool_use", "id": "c1", "name": "forecast", "input": ARGUMENTS}
_TOOL_RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": [_text(RESULT)]}
_LAST = {"role": "assistant", "content": ANSWER}
_RESPONSES_ITEMS = [
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": PREAMBLE}]},
    {"type": "function_call", "id": "item", "call_id": "c1", "name": "forecast", "arguments": AS_TEXT},
    {"type": "function_call_output", "call_id": "c1", "output": [{"type": "input_text", "text": RESULT}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
]


def chatgpt(*messages):
    """Each is a role, its content, and any other fields."""
    mapping = {}
    for place, (role, content, more) in enumerate(messages):
        content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
        message = {"author": {"role": role, "name": more.get("name")}, "content": content} | more
        mapping[str(place)] = {"parent": more.get("parent", str(place - 1)), "message": message}
    return {"id": "chat", "mapping": mapping}


def open_webui(**reply):
    messages = {"q": _user(), "a": {"parentId": "q", "role": "assistant"} | reply}
    return {"chat": {"history": {"currentId": "a", "messages": messages}}}


def _details(attributes="", body=""):
    arguments = html.escape(json.dumps(AS_TEXT))
    opening = (
        f'<details type="tool_calls" done="true" id="c1" name="forecast" arguments="{arguments}"{attributes}>'
    )
    return f"{PREAMBLE}\n{opening}\n<summary>Tool Executed</summary>\n{body}\n</details>\n{ANSWER}"


def _lm_studio(*blocks):
    steps = [{"type": "contentBlock", "content": content} for content in blocks]
    steps.insert(1, {"type": "toolStatus", "callId": 7})
    return {"messages": [{"versions": [_user()]}, {"versions": [{"role": "assistant", "steps": steps}]}]}


_ESCAPED_RESULT = html.escape(json.dumps(RESULT))
_JAN_RESPONSE = {"content": [_text(RESULT)], "error": ""}

EXPORTS = {
    "chatgpt": chatgpt(
        ("user", QUESTION, {}),
        ("assistant", PREAMBLE, {}),
        ("assistant", {"content_type": "code", "text": AS_TEXT}, {"recipient": "forecast"}),
        ("tool", {"content_type": "tether_browsing_display", "result": ""}, {"name": "forecast"}),
        ("tool", {"content_type": "execution_output", "text": RESULT}, {"name": "forecast"}),
        ("assistant", ANSWER, {"recipient": "all"}),
    ),
    "claude": {
        "chat_messages": [
            {"sender": "human", "text": QUESTION},
            {
                "sender": "assistant",
                "text": "A stand-in for the tools",
                "content": [
                    _text(PREAMBLE),
                    _TOOL_USE | {"id": None},
                    _TOOL_RESULT | {"tool_use_id": None, "name": "forecast", "is_error": False},
                    _text(ANSWER),
                ],
            },
        ]
    },
    "librechat": {
        "messages": [
            {"messageId": "q", "isCreatedByUser": True, "text": QUESTION},
            {
                "messageId": "a",
                "parentMessageId": "q",
                "content": [
                    _text(PREAMBLE) | {"tool_call_ids": ["c1"]},
                    {
                        "type": "tool_call",
                        "tool_call": {"id": "c1", "name": "forecast", "args": AS_TEXT, "output": RESULT},
                    },
                    _text(ANSWER),
                ],
            },
        ]
    },
    "llama.cpp": {
        "conv": {"id": "chat", "mcpServerOverrides": [{"serverId": "weather", "enabled": True}]},
        "messages": [
            _user(id=1),
            {
                "id": 2,
                "parent": 1,
                "role": "assistant",
                "content": PREAMBLE,
                "toolCalls": json.dumps([_OPENAI_CALL]),
            },
            {"id": 3, "parent": 2, "role": "tool", "content": RESULT, "toolCallId": "c1", "toolCalls": ""},
            {"id": 4, "parent": 3} | _LAST,
        ],
    },
    "lm studio": _lm_studio(
        [
            _text(f"\n\n{PREAMBLE}\n\n"),
            {"type": "toolCallRequest", "callId": 7, "name": "forecast", "parameters": ARGUMENTS},
        ],
        [{"type": "toolCallResult", "callId": 7, "content": json.dumps([_text(RESULT)])}],
        [_text(f"\n\n{ANSWER}")],
    ),
    "open webui, result as an attribute": open_webui(content=_details(f' result="{_ESCAPED_RESULT}"')),
    "open webui, result as the body": open_webui(content=_details(body=_ESCAPED_RESULT)),
    "open webui, items": open_webui(output=_RESPONSES_ITEMS),
    "open webui, both": open_webui(content=_details(body=_ESCAPED_RESULT), output=_RESPONSES_ITEMS),
    "sillytavern": [
        {"is_user": True, "mes": QUESTION},
        {"mes": PREAMBLE},
        {
            "is_system": True,
            "mes": "<details>",
            "extra": {
                "tool_invocations": [
                    {"id": "c1", "name": "forecast", "parameters": AS_TEXT, "result": RESULT}
                ]
            },
        },
        {"mes": ANSWER},
    ],
    "jan": [
        _user(),
        {
            "role": "assistant",
            "content": [
                _text({"value": PREAMBLE}),
                {
                    "type": "tool_call",
                    "tool_call_id": "c1",
                    "tool_name": "forecast",
                    "input": ARGUMENTS,
                    "output": [_text(RESULT)],
                },
                _text({"value": ANSWER}),
            ],
        },
    ],
    "jan, older": [
        _user(),
        {
            "role": "assistant",
            "content": [_text({"value": PREAMBLE})],
            "metadata": {"tool_calls": [{"tool": _OPENAI_CALL, "response": _JAN_RESPONSE}]},
        },
        _LAST,
    ],
    "openai": {
        "tools": [{"type": "function", "function": {"name": "forecast"}}],
        "messages": [
            _user(),
            {"role": "assistant", "content": PREAMBLE, "tool_calls": [_OPENAI_CALL]},
            {"role": "tool", "tool_call_id": "c1", "content": RESULT},
            _LAST,
        ],
    },
    "openai, functions": [
        _user(),
        {"role": "assistant", "content": PREAMBLE, "function_call": _OPENAI_CALL["function"]},
        {"role": "function", "name": "forecast", "content": RESULT},
        _LAST,
    ],
    "openai, responses": [_user(), *_RESPONSES_ITEMS],
    "anthropic": [
        _user(),
        {"role": "assistant", "content": [_text(PREAMBLE), _TOOL_USE]},
        {"role": "user", "content": [_TOOL_RESULT]},
        _LAST,
    ],
    "sharegpt": {
        "conversations": [
            {"from": "human", "value": QUESTION},
            {"from": "gpt", "value": PREAMBLE},
            {"from": "function_call", "value": json.dumps({"name": "forecast", "arguments": ARGUMENTS})},
            {"from": "observation", "value": RESULT},
            {"from": "gpt", "value": ANSWER},
        ]
    },
}
