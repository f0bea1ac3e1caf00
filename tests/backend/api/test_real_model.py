"""The official packages, against the server and a real model."""

import json
import math

import anthropic
import openai
import pytest

from tests.support.models import SMOL

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # what the package says of Completions

FRANCE = [{"role": "user", "content": "What is the capital of France?"}]
ANSWER = "The capital of France is Paris."
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}},
    "required": ["city"],
    "additionalProperties": False,
}


@pytest.fixture
def client(served, smol):
    served.model = smol
    return served.openai


@pytest.fixture
def claude(served, smol):
    served.model = smol
    return served.anthropic


def chat(client, messages=FRANCE, **fields):
    fields = {"temperature": 0, "max_tokens": 7} | fields
    return client.chat.completions.create(model=SMOL, messages=messages, **fields)


def message(claude, messages=FRANCE, **fields):
    fields = {"max_tokens": 7, "extra_body": {"temperature": 0}} | fields
    return claude.messages.create(model=SMOL, messages=messages, **fields)


def test_a_chat_whole_and_streamed(client):
    whole = chat(client)
    assert (whole.model, whole.choices[0].message.content) == (SMOL, ANSWER)
    assert (whole.usage.prompt_tokens, whole.usage.completion_tokens, whole.usage.total_tokens) == (37, 7, 44)

    *chunks, finish, last = chat(client, stream=True, stream_options={"include_usage": True})
    assert chunks[0].choices[0].delta.role == "assistant"
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == ANSWER
    assert finish.choices[0].finish_reason == "length"
    assert last.choices == []
    assert last.usage.prompt_tokens_details.cached_tokens >= 36


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"stop": "Paris"}, "The capital of France is "),
        ({"stop": ["paris"]}, ANSWER),
        ({"stop": None}, ANSWER),
        ({"extra_body": {"stops": ["paris"]}}, "The capital of France is "),
        (
            {"extra_body": {"stops": [{"text": "fr.nce", "regex": True, "keep": True}]}},
            "The capital of France",
        ),
        ({"max_completion_tokens": 2}, "The capital"),
    ],
)
def test_where_a_reply_ends(client, fields, expected):
    assert chat(client, **fields).choices[0].message.content == expected


def test_an_avoided_phrase_and_a_banned_token(client, smol):
    avoiding = chat(client, extra_body={"avoid": ["capital"]}).choices[0].message.content
    assert avoiding and "capital" not in avoiding.lower()
    (the,) = smol.vocabulary.encode("The")
    assert not chat(client, logit_bias={the: -100}, max_tokens=1).choices[0].message.content.startswith("The")


def test_choices_differ_and_a_seed_repeats_them(client):
    def texts():
        reply = chat(client, [{"role": "user", "content": "Invent a word."}], n=3, seed=-5, temperature=2)
        assert [choice.index for choice in reply.choices] == [0, 1, 2]
        assert reply.usage.prompt_tokens < 40
        return [choice.message.content for choice in reply.choices]

    first = texts()
    assert len(set(first)) == 3
    assert texts() == first


def test_logprobs(client):
    scores = chat(client, logprobs=True, top_logprobs=3).choices[0].logprobs.content
    assert "".join(score.token for score in scores) == ANSWER
    for score in scores:
        assert (score.top_logprobs[0].token, len(score.top_logprobs)) == (score.token, 3)
        assert 0.3 < sum(math.exp(top.logprob) for top in score.top_logprobs) <= 1.001

    streamed = [chunk.choices[0].logprobs for chunk in chat(client, logprobs=True, stream=True)]
    assert [score.token for some in streamed if some for score in some.content] == [s.token for s in scores]


def test_a_schema(client):
    form = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY, "strict": True}}
    reply = chat(client, response_format=form, max_tokens=30)
    assert json.loads(reply.choices[0].message.content) == {"city": "Paris"}


def test_a_call_whole_and_streamed_and_its_result(client):
    tools = [{"type": "function", "function": {"name": "weather", "parameters": CITY, "strict": True}}]
    fields = {"tools": tools, "tool_choice": "required", "parallel_tool_calls": False, "max_tokens": 60}
    whole = chat(client, **fields).choices[0]
    with client.chat.completions.stream(model=SMOL, messages=FRANCE, temperature=0, **fields) as stream:
        streamed = stream.get_final_completion().choices[0]

    for choice in (whole, streamed):
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, call.function.name) == ("tool_calls", "weather")
        assert json.loads(call.function.arguments) == {"city": "Paris"}

    result = {"role": "tool", "tool_call_id": whole.message.tool_calls[0].id, "content": "Sunny"}
    after = chat(client, [*FRANCE, whole.message, result], tools=tools, tool_choice="none").choices[0]
    assert after.message.content
    assert after.finish_reason != "tool_calls"


def test_completions(client):
    fields = {"model": SMOL, "temperature": 0, "max_tokens": 2}
    prompts = ["1, 2, 3,", "a b c d e"]
    whole = client.completions.create(prompt=prompts, echo=True, **fields)
    assert [choice.text for choice in whole.choices] == ["1, 2, 3, 4", "a b c d e f g"]

    chunks = list(client.completions.create(prompt=prompts[1], stream=True, logprobs=1, **fields))
    assert "".join(chunk.choices[0].text for chunk in chunks) == " f g"
    assert [offset for chunk in chunks for offset in chunk.choices[0].logprobs.text_offset] == [9, 11]


def test_a_completion_can_bring_its_own_template(client):
    prompt = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
    assert client.completions.create(model=SMOL, prompt=prompt, max_tokens=1).usage.prompt_tokens == 10


def test_responses(client):
    fields = {"model": SMOL, "input": FRANCE[0]["content"], "temperature": 0, "max_output_tokens": 7}
    whole = client.responses.create(**fields)
    assert (whole.output_text, whole.status, whole.usage.input_tokens) == (ANSWER, "incomplete", 37)

    with client.responses.stream(**fields | {"extra_body": {"stop": "."}}) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert "".join(deltas) == stream.get_final_response().output_text == ANSWER.removesuffix(".")


def test_messages(claude):
    whole = message(claude, stop_sequences=["Paris"])
    assert (whole.content[0].text, whole.stop_reason) == ("The capital of France is ", "stop_sequence")
    assert whole.stop_sequence == "Paris"
    assert claude.messages.count_tokens(model=SMOL, messages=FRANCE).input_tokens == 37

    with claude.messages.stream(
        model=SMOL, messages=FRANCE, max_tokens=7, extra_body={"temperature": 0}
    ) as stream:
        assert "".join(stream.text_stream) == ANSWER
        final = stream.get_final_message()
    assert (final.stop_reason, final.usage.output_tokens) == ("max_tokens", 7)
    assert final.usage.input_tokens + final.usage.cache_read_input_tokens == 37


def test_a_last_message_of_the_assistant_is_the_start_of_the_reply(claude):
    started = [*FRANCE, {"role": "assistant", "content": "The capital of France"}]
    reply = message(claude, started, max_tokens=2)
    assert (reply.content[0].text, reply.usage.output_tokens) == (" is Paris", 2)
    assert reply.usage.input_tokens + reply.usage.cache_read_input_tokens == 41


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_that_is_too_long_is_never_cut(client, claude, stream):
    long_chat = [
        {"role": "user", "content": "word " * 9000},
        {"role": "assistant", "content": "Yes"},
        *FRANCE,
    ]
    with pytest.raises(openai.BadRequestError) as refusal:
        chat(client, long_chat, stream=stream)
    assert refusal.value.code == "context_length_exceeded"
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        message(claude, long_chat, stream=stream)


def test_both_packages_list_the_model(client, claude):
    assert (
        [model.id for model in client.models.list()] == [model.id for model in claude.models.list()] == [SMOL]
    )
    assert client.models.retrieve(SMOL).id == claude.models.retrieve(SMOL).id == SMOL
