"""What each kind of server is sent, and the shapes in which servers answer."""

import pytest

from backend import Chat, FinishReason, load_model
from tests.support.errors import assert_plain_sentence
from tests.support.servers import answer

TOO_LONG = {"error": {"message": "The input is longer than the model's context length."}}


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def long_chat():
    chat = Chat()
    for role in ("user", "assistant") * 4:
        chat.add(role, "words")
    return chat


def template_switch(on):
    return {"chat_template_kwargs": {"enable_thinking": on, "thinking": on}}


@pytest.mark.parametrize(
    ("owner", "model", "settings", "sent"),
    [
        ("vllm", "large", {}, {}),
        ("vllm", "large", {"avoid": ["a"], "start_with": "b", "thinking_budget": 1}, {}),
        ("vllm", "large", {"json_schema": {}}, {"response_format": {"type": "json_object"}}),
        ("vllm", "large", {"reasoning": True}, template_switch(True)),
        ("sglang", "large", {"top_k": 0, "top_p": 0}, {"top_k": -1, "top_p": 1e-6}),
        ("sglang", "large", {"top_k": 5, "temperature": 0}, {"top_k": 5, "temperature": 0}),
        ("llamacpp", "large", {"top_k": 0, "reasoning": False}, {"top_k": 0, **template_switch(False)}),
        ("library", "qwen3:8b", {"reasoning": True, "max_tokens": 9}, {"max_tokens": 9}),
        ("library", "qwen3:8b", {"reasoning": False}, {"reasoning_effort": "none"}),
        ("someone", "hf.co/someone/qwen3:Q8_0", {"reasoning": False}, {"reasoning_effort": "none"}),
        (
            "library",
            "qwen3:8b",
            {"reasoning": False, "reasoning_effort": "low"},
            {"reasoning_effort": "none"},
        ),
        ("system", "large", {"reasoning": False, "reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        (
            "llamacpp",
            "large",
            {"reasoning_effort": "high"},
            {"chat_template_kwargs": {"reasoning_effort": "high"}},
        ),
        ("system", "large", {"max_tokens": 9, "reasoning": False}, {"max_completion_tokens": 9}),
        ("someone", "someone/large", {"max_tokens": 9, "reasoning": False}, {"max_tokens": 9}),
    ],
)
def test_settings_are_spelled_as_the_server_wants(server, owner, model, settings, sent):
    server.owner = owner
    server.model = model
    answer(server, ["a"], **settings)
    always = ("model", "messages", "stream", "stream_options")
    assert {name: value for name, value in server.bodies[0].items() if name not in always} == sent


def test_a_server_may_say_how_much_of_the_prompt_it_had_cached(server):
    usage = {"prompt_tokens": 30, "prompt_tokens_details": {"cached_tokens": 21}}
    ending = answer(server, ["a", {"choices": [], "usage": usage}]).ending
    assert (ending.prompt_tokens, ending.cached_tokens) == (30, 21)


@pytest.mark.parametrize(("owner", "is_shown"), [("vllm", True), ("library", True), ("system", False)])
def test_the_reasoning_switch_is_shown_where_it_can_be_sent(server, owner, is_shown):
    server.owner = owner
    assert (load_model(server.name).info.defaults.reasoning is not None) == is_shown


@pytest.mark.parametrize("owner", ["vllm", "sglang", "system", "someone"])
def test_a_raw_reply_is_not_left_to_the_default_of_16_tokens(server, owner):
    server.owner = owner
    answer(server, ["a"], raw=True)
    answer(server, ["a"], raw=True, max_tokens=7)
    assert 1000 < server.bodies[0]["max_tokens"] < 4096
    assert server.bodies[1]["max_tokens"] == 7


def test_a_gateway_that_refuses_max_tokens_gets_the_newer_field(server):
    server.owner = "gateway"
    server.scripts.append((400, {"error": {"param": "max_tokens", "code": "unsupported_parameter"}}))
    assert answer(server, ["Fine."], max_tokens=9).text == "Fine."
    assert server.bodies[1]["max_completion_tokens"] == 9


def test_the_length_holds_on_a_server_that_ignores_the_newer_field(server):
    server.owner = "openai"
    reply = answer(server, ["a", "b", "c"], max_tokens=2)
    assert (reply.text, reply.ending.reason) == ("ab", FinishReason.LENGTH)


@pytest.mark.parametrize(
    "script",
    [
        [delta(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]), "Yes"],
        [delta(content=[{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes"}])],
        ["<|chan", "nel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|mes", "sage|>Yes"],
        ["<|channel>thought\nHm.\n<chan", "nel|>Yes"],
        [delta(reasoning="Hm.", content=None), delta(refusal="Yes")],
        [b": waiting\n\nevent: ping\ndata: alive\n\n", delta(reasoning_content="Hm."), "Yes"],
        [b'\xef\xbb\xbfdata:{"choices":\rdata: [{"delta": {"reasoning": "Hm."}}]}\r\r', "Yes"],
        (200, {"choices": [{"message": {"reasoning": "Hm.", "content": "Yes"}, "finish_reason": "stop"}]}),
    ],
)
def test_shapes_of_an_answer(server, script):
    reply = answer(server, script, stops=["hm"])
    assert (reply.reasoning, reply.text, reply.ending.reason) == ("Hm.", "Yes", FinishReason.END_OF_TURN)


@pytest.mark.parametrize(
    "refusal",
    [
        [TOO_LONG],
        [delta(role="assistant"), b'event: error\ndata: {"message": "Past the context window"}\n\n'],
        (200, TOO_LONG),
        (500, TOO_LONG),
        (400, {"error": {"message": "No.", "type": "exceed_context_size_error"}}),
        (400, {"error": {"message": "No.", "code": "context_length_exceeded"}}),
        413,
    ],
)
def test_old_messages_are_dropped_however_the_server_says_that_they_do_not_fit(server, refusal):
    server.scripts += [refusal, ["Fine."]]
    reply = load_model(server.name).reply(long_chat(), "Hi")
    *_, ending = reply
    assert (reply.message.text, ending.dropped_messages) == ("Fine.", 4)


@pytest.mark.parametrize(
    ("script", "text", "cause"),
    [
        (["Half", TOO_LONG], "Half", "no room"),
        ([{"error": "context deadline exceeded"}], "", "deadline"),
        ((429, {"error": {"code": "insufficient_quota"}}), "", "quota"),
        ((400, {"error": {"message": "temperature must be at most 2"}}), "", "at most 2.*change"),
        ([b"error: not an event\n\n"], "", "without a reply"),
    ],
)
def test_other_failures_are_not_sent_again(server, script, text, cause):
    server.scripts.append(script)
    reply = load_model(server.name).reply(long_chat(), "Hi")
    *_, ending = reply
    assert (reply.message.text, len(server.bodies)) == (text, 1)
    assert_plain_sentence(ending.error, cause)
