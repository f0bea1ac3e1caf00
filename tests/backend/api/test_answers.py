"""From exact events to what the official packages make of them."""

import threading

import anthropic
import openai
import pytest

from backend import CaesuraError, Settings, load_model
from backend.api import exchange
from backend.chat.events import CallBegun, Called, FinishReason, Reasoning, Retracted, Text
from backend.chat.parts import ToolCall
from tests.support.errors import assert_plain_sentence
from tests.support.scripted import ScriptedModel
from tests.support.serving import HI, ROUTES, PlaybackModel, body_for

CALLS = [ToolCall("c1", "read", '{"path": "é"}'), ToolCall("c2", "list", "{}")]
FULL_REPLY = [
    Reasoning("Let me "),
    Reasoning("see"),
    Text("One "),
    Text("\u2028moment"),
    CallBegun(),
    *map(Called, CALLS),
    FinishReason.TOOL_CALLS,
]
CUT_CALL = [Text("So"), CallBegun(), Called(ToolCall("c1", "read", '{"pa')), FinishReason.LENGTH]
ASK = {"model": "default", "messages": HI}


def chat_choices(served):
    """Of the same request, whole and streamed."""
    whole = served.openai.chat.completions.create(**ASK)
    with served.openai.chat.completions.stream(**ASK) as stream:
        list(stream)
    return whole.choices[0], stream.current_completion_snapshot.choices[0]


def anthropic_messages(served):
    whole = served.anthropic.messages.create(max_tokens=99, **ASK)
    with served.anthropic.messages.stream(max_tokens=99, **ASK) as stream:
        return whole, stream.get_final_message()


def responses(served, **fields):
    whole = served.openai.responses.create(model="default", input="Hi", **fields)
    with served.openai.responses.stream(model="default", input="Hi", **fields) as stream:
        return whole, stream.get_final_response()


def test_reasoning_text_and_calls_in_a_chat(served):
    served.model = PlaybackModel(*FULL_REPLY)
    for choice in chat_choices(served):
        message = choice.message
        assert (message.reasoning_content, message.content) == ("Let me see", "One \u2028moment")
        assert [
            ToolCall(call.id, call.function.name, call.function.arguments) for call in message.tool_calls
        ] == CALLS
        assert choice.finish_reason == "tool_calls"


def test_reasoning_text_and_calls_in_a_message(served):
    served.model = PlaybackModel(*FULL_REPLY)
    for message in anthropic_messages(served):
        thinking, text, *calls = message.content
        assert (thinking.thinking, text.text, message.stop_reason) == (
            "Let me see",
            "One \u2028moment",
            "tool_use",
        )
        assert thinking.signature
        assert [(call.id, call.name, call.input) for call in calls] == [
            ("c1", "read", {"path": "é"}),
            ("c2", "list", {}),
        ]
        usage = message.usage
        assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (6, 4, 3)


@pytest.mark.parametrize(("summary", "place"), [(None, "content"), ("auto", "summary")])
def test_reasoning_text_and_calls_in_a_response(served, summary, place):
    served.model = PlaybackModel(*FULL_REPLY)
    for response in responses(served, reasoning={"summary": summary}):
        reasoning, _, *calls = response.output
        assert bool(response.reasoning.summary) == bool(summary)
        assert (getattr(reasoning, place)[0].text, response.output_text) == ("Let me see", "One \u2028moment")
        assert [ToolCall(call.call_id, call.name, call.arguments) for call in calls] == CALLS
        assert (response.status, response.usage.output_tokens_details.reasoning_tokens) == ("completed", 3)

    _, events = served.post("/responses", stream=True)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))


def test_custom_tools_and_namespaces_go_there_and_back(served):
    patch = ToolCall("c1", "patch", '{"input": "+é"}')
    nested = ToolCall("c2", "mcp__time__now", "{}")
    served.model = PlaybackModel(Called(patch), Called(nested), FinishReason.TOOL_CALLS)
    tools = [
        {"type": "custom", "name": "patch"},
        {"type": "namespace", "name": "mcp__time__", "tools": [{"type": "function", "name": "now"}]},
    ]
    first, second = served.post("/responses", tools=tools)[1]["output"]
    assert (first["type"], first["input"]) == ("custom_tool_call", "+é")
    assert (second["namespace"], second["name"]) == ("mcp__time__", "now")

    outputs = [
        {"type": f"{item['type']}_output", "call_id": item["call_id"], "output": "ok"}
        for item in (first, second)
    ]
    served.post("/responses", tools=tools, input=[*HI, first, second, *outputs])
    request = served.model.requests[-1]
    assert request.turns[1].calls == (patch, nested)
    assert [tool.name for tool in request.tools] == [patch.name, nested.name]


def test_a_call_that_is_cut_short_never_looks_whole(served):
    served.model = PlaybackModel(*CUT_CALL)
    assert [choice.finish_reason for choice in chat_choices(served)] == ["length", "length"]
    for message in anthropic_messages(served):
        assert ([block.type for block in message.content], message.stop_reason) == (["text"], "max_tokens")
    response = served.post("/responses")[1]
    assert response["status"] == response["output"][-1]["status"] == "incomplete"


def test_no_reasoning_tag_is_in_the_content(served):
    served.model = ScriptedModel("<think>Add them.</think>Four.")
    for choice in chat_choices(served):
        assert (choice.message.reasoning_content, choice.message.content) == ("Add them.", "Four.")
        assert (choice.finish_reason, choice.message.tool_calls) == ("stop", None)


def test_scores_do_not_spell_a_dropped_keyword(served):
    served.model = ScriptedModel("ab END")
    choice = served.post(stop="END", logprobs=True)[1]["choices"][0]
    assert "".join(score["token"] for score in choice["logprobs"]["content"]) == "ab "
    assert choice["stop_reason"] == "END"


def test_the_preset_applies_to_every_route(served):
    served.model = ScriptedModel("one two")
    served.server.set_preset(Settings(stops=["TWO"]))
    for route in ROUTES:
        assert "'one '" in str(served.post(route)[1])


@pytest.mark.parametrize("route", ROUTES)
def test_a_fault_before_any_text_is_a_status_also_for_a_stream(served, route):
    served.model = ScriptedModel([CaesuraError("It broke; mend it.")])
    for stream in (False, True):
        status, answer = served.post(route, stream=stream)
        assert (status, answer["error"]["message"]) == (500, "It broke; mend it.")


def test_a_fault_in_mid_stream_makes_the_packages_raise(served):
    served.model = ScriptedModel(["Hello", CaesuraError("It broke; mend it.")])
    with pytest.raises(openai.APIError, match="It broke"):
        list(served.openai.chat.completions.create(stream=True, **ASK))
    assert served.record_with(route="/v1/chat/completions", status=500).model == "test/scripted"
    with pytest.raises(openai.APIError, match="It broke"):
        list(served.openai.responses.create(model="default", input="Hi", stream=True))
    with pytest.raises(anthropic.APIError, match="It broke"):
        list(served.anthropic.messages.create(stream=True, max_tokens=99, **ASK))
    assert served.post("/responses", stream=True)[1][-1]["type"] == "response.failed"


@pytest.mark.parametrize(
    ("route", "sign"), [("/chat/completions", b": keep-alive"), ("/messages", b"event: ping")]
)
def test_a_silent_stream_is_kept_alive(served, monkeypatch, route, sign):
    monkeypatch.setattr(exchange, "KEEP_ALIVE_SECONDS", 0.01)
    gate = threading.Event()
    served.model = PlaybackModel(gate, Text("Late"))
    response = served.send(route, body_for(route, stream=True)).getresponse()
    lines = map(bytes.strip, response)
    assert sign in lines
    assert sign in lines  # a second one
    gate.set()
    assert b"Late" in response.read()


def test_text_that_a_remote_model_takes_back(served):
    served.model = PlaybackModel(Text("Hm"), Retracted(), Reasoning("Hm"), Text("Yes"))
    message = served.post()[1]["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("Hm", "Yes")
    assert "reasoning as the answer" in served.post(stream=True)[1][-1]["error"]["message"]


def test_a_model_on_another_server(served, server):
    server.scripts.append(["one", " two", {"choices": [{"delta": {}, "finish_reason": "stop"}]}])
    served.model = load_model(server.name)
    assert served.post(stops=["TWO"])[1]["choices"][0]["message"]["content"] == "one "

    server.scripts.append((400, {"error": {"message": "Too long", "code": "context_length_exceeded"}}))
    status, answer = served.post(stream=True)
    assert (status, answer["error"]["code"]) == (400, "context_length_exceeded")

    status, answer = served.post(avoid=["x"])
    assert status == 400
    assert_plain_sentence(answer["error"]["message"], "Avoided phrases cannot apply")
