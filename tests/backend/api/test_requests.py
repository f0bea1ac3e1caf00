"""From a body to the request that the model gets, or to a refusal."""

import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from backend import Settings, StopKeyword
from backend.api.dialects import chat, completions, messages, responses
from backend.api.dialects.fields import parse_body
from backend.api.errors import ApiError
from backend.chat.parts import ToolCall, ToolResult
from backend.generation.request import Turn
from tests.support.errors import assert_plain_sentence
from tests.support.serving import HI, ROUTES, body_for

CHAT = "/chat/completions"
READERS = {CHAT: chat, "/completions": completions, "/responses": responses, "/messages": messages}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
FUNCTION = {"name": "read", "description": "Reads", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
ARGUMENTS = '{"path": "a"}'
CACHED = {"cache_control": {"type": "ephemeral"}}

# One conversation, as each API's agents send it: with all their extras.
AGENTS = {
    CHAT: {
        "messages": [
            {"role": "developer", "content": [{"type": "text", "text": "Be brief", **CACHED}]},
            {"role": "user", "content": [{"type": "text", "text": "Hi"}], "name": "ann"},
            {
                "role": "assistant",
                "content": None,
                "reasoning_content": "Hm",
                "tool_calls": [
                    {"id": "c1", "type": "function", "function": {"name": "read", "arguments": ARGUMENTS}}
                ],
            },
            {"role": "tool", "tool_call_id": "c1", "content": "A"},
            {"role": "system", "content": "Go on"},
        ],
        "tools": TOOLS,
        "tool_choice": "auto",
        "stop": None,
        "audio": None,
        "store": True,
        "user": "ann",
        "modalities": ["text"],
        "prediction": {"type": "content", "content": "x"},
        "stream_options": {"include_usage": True, "include_obfuscation": False},
    },
    "/responses": {
        "instructions": "Be brief",
        "input": [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": "Hm"}],
                "encrypted_content": None,
            },
            {"type": "function_call", "call_id": "c1", "name": "read", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "c1", "output": "A"},
            {"role": "developer", "content": "Go on"},
        ],
        "tools": [{"type": "function", "strict": False, **FUNCTION}, {"type": "web_search"}],
        "reasoning": {"effort": "xhigh", "summary": "auto"},
        "include": ["reasoning.encrypted_content"],
        "text": {"verbosity": "low"},
        "store": False,
        "prompt_cache_key": "k",
        "client_metadata": {"a": "b"},
    },
    "/messages": {
        "system": [
            {"type": "text", "text": "x-anthropic-billing-header: cch=fa690;"},
            {"type": "text", "text": "Be brief", **CACHED},
        ],
        "messages": [
            {"role": "user", "content": "Hi"},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Hm", "signature": "s"},
                    {"type": "redacted_thinking", "data": "x"},
                    {"type": "tool_use", "id": "c1", "name": "read", "input": {"path": "a"}},
                ],
            },
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": "Go on"},
                    {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "A"}]},
                ],
            },
        ],
        "tools": [{"name": "read", "description": "Reads", "input_schema": SCHEMA, **CACHED}],
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "max"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "metadata": {"user_id": "u"},
    },
}


def order_of(route, body, preset=None):
    return READERS[route].read(parse_body(json.dumps(body).encode()), preset or Settings())


def request_of(route=CHAT, preset=None, **fields):
    return order_of(route, body_for(route, **fields), preset).requests[0]


@pytest.mark.parametrize("route", AGENTS)
def test_every_api_gives_the_same_request(route):
    request = request_of(route, **AGENTS[route])
    assert request.settings.system_prompt == "Be brief"
    assert request.turns == (
        Turn("user", "Hi"),
        Turn("assistant", "", "Hm", calls=(ToolCall("c1", "read", ARGUMENTS),)),
        Turn("tool", "", results=(ToolResult("c1", "read", "A"),)),
        Turn("user", "Go on"),
    )
    assert [(tool.name, tool.description, tool.parameters) for tool in request.tools] == [
        ("read", "Reads", SCHEMA)
    ]
    assert request.is_guest and not request.may_drop_turns


@pytest.mark.parametrize(
    ("route", "fields", "expected"),
    [
        (CHAT, {"stop": "a", "stops": "b"}, {"stops": (StopKeyword("b"), StopKeyword("a", match_case=True))}),
        (CHAT, {"stop": [""], "max_tokens": -1, "top_k": -1}, {"stops": (), "max_tokens": None, "top_k": 0}),
        (CHAT, {"max_tokens": 9, "max_completion_tokens": 5}, {"max_tokens": 5}),
        (CHAT, {"min_p": 0.1, "reduce_repetition": True}, {"min_p": 0.1, "reduce_repetition": True}),
        (CHAT, {"start_with": "So", "stop_tokens": [7]}, {"start_with": "So", "stop_tokens": (7,)}),
        (CHAT, {"response_format": {"type": "json_object"}}, {"json_schema": {"type": "object"}}),
        (CHAT, {"response_format": {"type": "text"}}, {"json_schema": None}),
        (CHAT, {"reasoning_effort": "none"}, {"reasoning": False, "reasoning_effort": None}),
        (CHAT, {"reasoning_effort": "minimal"}, {"reasoning": None, "reasoning_effort": "low"}),
        (CHAT, {"chat_template_kwargs": {"enable_thinking": False}}, {"reasoning": False}),
        ("/completions", {"max_tokens": None}, {"max_tokens": 16}),
        (
            "/responses",
            {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}},
            {"json_schema": SCHEMA},
        ),
        (
            "/responses",
            {"reasoning": False, "avoid": ["x"]},
            {"reasoning": False, "avoid": (StopKeyword("x"),)},
        ),
        ("/messages", {}, {"reasoning": False}),
        (
            "/messages",
            {"thinking": {"type": "enabled", "budget_tokens": 9}},
            {"reasoning": True, "thinking_budget": 9},
        ),
        (
            "/messages",
            {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}},
            {"json_schema": SCHEMA},
        ),
    ],
)
def test_settings(route, fields, expected):
    settings = request_of(route, **fields).settings
    assert {name: getattr(settings, name) for name in expected} == expected


def test_a_request_adds_to_the_presets_lists_and_replaces_its_values():
    preset = Settings(system_prompt="Mine", stops=["a"], avoid=["b"], temperature=0.1, top_p=0.5)
    own = [{"role": "system", "content": "Theirs"}, *HI]
    assert request_of(preset=preset, messages=own, stop="c", temperature=1).settings == Settings(
        system_prompt="Mine\n\nTheirs",
        stops=["a", StopKeyword("c", True)],
        avoid=["b"],
        temperature=1,
        top_p=0.5,
    )
    assert request_of("/completions", preset).settings.system_prompt == ""


def test_tool_choices():
    two = [*TOOLS, {"type": "function", "function": {"name": "list"}}]
    named = {"type": "function", "function": {"name": "list"}}
    assert request_of(tools=two, tool_choice=named).tool_choice.name == "list"

    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [named]}}
    request = request_of(tools=two, tool_choice=allowed)
    assert ([tool.name for tool in request.tools], request.tool_choice) == (["list"], "required")

    choice = {"type": "any", "disable_parallel_tool_use": True}
    request = request_of("/messages", tools=[{"name": "list"}], tool_choice=choice)
    assert (request.tool_choice, request.parallel_calls) == ("required", False)


def with_part(kind):
    return [{"role": "user", "content": [{"type": kind}]}]


@pytest.mark.parametrize(
    ("route", "fields", "param", "words"),
    [
        (CHAT, {"model": None}, "model", "missing"),
        (CHAT, {"messages": []}, "messages", "nothing to reply to"),
        (
            CHAT,
            {"messages": [*HI, {"role": "assistant", "content": "A"}, {"role": "user"}]},
            "messages",
            "nothing",
        ),
        (CHAT, {"messages": [{"role": "robot"}]}, "messages[0].role", "robot"),
        (CHAT, {"messages": with_part("image_url")}, "messages[0].content[0].image_url", "missing"),
        (CHAT, {"messages": with_part("input_audio")}, "messages[0].content[0].type", "only text"),
        (
            CHAT,
            {"messages": [{"role": "tool", "tool_call_id": "x"}]},
            "messages[0].tool_call_id",
            "No earlier call",
        ),
        (CHAT, {"messages": AGENTS[CHAT]["messages"][:3]}, "messages", "call's result"),
        (CHAT, {"temprature": 1}, "temprature", "spelling"),
        (CHAT, {"audio": {"voice": "x"}}, "audio", "not supported"),
        (CHAT, {"modalities": ["audio"]}, "modalities", "only for text"),
        (CHAT, {"web_search_options": {}}, "web_search_options", "not supported"),
        (CHAT, {"functions": [FUNCTION]}, "functions", "tools"),
        (CHAT, {"chat_template_kwargs": {"x": 1}}, "chat_template_kwargs.x", "not supported"),
        (CHAT, {"temperature": 11}, "temperature", "from 0 to 10"),
        (CHAT, {"temperature": "hot"}, "temperature", "Expected"),
        (CHAT, {"max_completion_tokens": 0}, "max_completion_tokens", "from 1"),
        (CHAT, {"n": 17}, "n", "16"),
        (CHAT, {"top_logprobs": 21}, "top_logprobs", "20"),
        (CHAT, {"logit_bias": {"word": 1}}, "logit_bias", "Expected"),
        (CHAT, {"stops": [{"text": "(", "regex": True}]}, "stops", "pattern"),
        (CHAT, {"json_schema": {"type": "array", "uniqueItems": True}}, "json_schema", "uniqueItems"),
        (CHAT, {"tool_choice": "required"}, "tool_choice", "no tools"),
        (CHAT, {"tools": TOOLS * 2}, "tools", "Two tools"),
        (
            CHAT,
            {"tool_choice": {"type": "function", "function": {"name": "x"}}},
            "tool_choice.function.name",
            "No tool",
        ),
        ("/completions", {"prompt": [1, 2]}, "prompt", "token ids"),
        ("/completions", {"prompt": ["a"] * 9, "n": 2}, "prompt", "at most 16"),
        ("/completions", {"suffix": "x"}, "suffix", "fill-in-the-middle"),
        ("/completions", {"best_of": 3}, "best_of", "not supported"),
        ("/completions", {"echo": True, "logprobs": 0}, "echo", "not scored"),
        ("/responses", {"previous_response_id": "r"}, "previous_response_id", "nothing is stored"),
        ("/responses", {"input": [{"type": "item_reference"}]}, "input[0].type", "nothing is stored"),
        ("/responses", {"input": with_part("input_image")}, "input[0].content[0].image_url", "missing"),
        ("/responses", {"tools": [{"type": "web_search"}]}, "tools[0].type", "web_search"),
        ("/messages", {"messages": with_part("image")}, "messages[0].content[0].source.type", "missing"),
        ("/messages", {"tools": [{"type": "web_search_20250305"}]}, "tools[0].type", "web_search"),
        ("/messages", {"mcp_servers": [{}]}, "mcp_servers", "not supported"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(served, route, fields, param, words):
    status, answer = served.post(route, stream=True, **fields)
    assert (status, answer["error"]["type"]) == (400, "invalid_request_error")
    assert f"“{param}”" in answer["error"]["message"]
    assert_plain_sentence(answer["error"]["message"], words)
    assert answer["type"] == "error" if route == "/messages" else answer["error"]["param"] == param
    assert not served.model.requests


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe\xfd", b'{"seed": NaN}', b"[" * 100_000])
def test_a_body_that_is_no_json_object(served, body):
    status, answer = served.ask(CHAT, body)
    assert (status, answer["error"]["code"]) == (400, "invalid_json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_as_shells_write_it_and_half_an_emoji(encoding):
    body = '{"model": "", "prompt": "é \\ud83e"}'.encode(encoding)
    assert completions.read(parse_body(body), Settings()).requests[0].turns[0].content == "é \ufffd"


def places_in(value):
    """Each container with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
_JSON = (
    _SCALARS | st.lists(_SCALARS, max_size=2) | st.dictionaries(st.sampled_from(["type", "text"]), _SCALARS)
)


@hypothesis_settings(max_examples=400)
@given(st.sampled_from(list(ROUTES)), st.data(), _JSON)
def test_any_value_in_any_place_is_read_or_refused(route, data, value):
    extras = dict.fromkeys([*Settings.__slots__, "n", "stop", "logprobs", "response_format", "tool_choice"])
    body = deepcopy(extras | body_for(route, **AGENTS.get(route, {})))
    container, key = data.draw(st.sampled_from(list(places_in(body))))
    container[key] = value
    try:
        assert order_of(route, body).requests
    except ApiError as refusal:
        assert refusal.status == 400
