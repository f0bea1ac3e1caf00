"""Each model's way of calling tools, from the prompt to the prompt after the results."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import Chat, FinishReason, Message, Settings
from backend.chat.json_schema import JsonSchema
from backend.chat.parts import TextPart, ToolCall, ToolResult
from backend.chat.tools import Tool
from backend.generation.calls.finder import CallFinder
from backend.generation.calls.known_formats import call_format_for
from backend.generation.known_grammars import grammar_for
from backend.generation.reasoning import ReasoningSplitter, split_whole
from backend.generation.request import Turn, request_for
from backend.generation.turns import NO_RESULT
from tests.support.calling import (
    CALLERS,
    DISTINCT,
    FIND_ARGUMENTS,
    STRING,
    TOOLS,
    calls_of,
    each_caller,
    request,
    tool,
    written,
)
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import byte_tokenizer

FOUND = ("find", FIND_ARGUMENTS)


def prompt_for(model, *arguments, **fields):
    return model.generate(request(*arguments, **fields)).prompt


def turns_of(*parts_by_role):
    messages = [Message(role=role, parts=tuple(parts)) for role, *parts in parts_by_role]
    return request_for(messages, Settings(), "").turns


@each_caller(published=True)
def test_a_call_its_result_and_the_answer(caller):
    model = caller.model(caller.script(caller.find), "Sunny.")
    assert model.info.uses_tools == caller.uses_tools
    chat = Chat(settings=Settings(reasoning=False, max_tokens=300), tools=TOOLS)
    asking = answer(model, chat=chat)
    assert (asking.text, calls_of(asking), asking.ending.reason) == ("", [FOUND], FinishReason.TOOL_CALLS)
    assert "Does find_all." in model.engine.last_prompt

    chat.add_results((ToolResult(asking.calls[0].id, "find", "Sun all day"),))
    final = answer(model, None, chat)
    assert (final.text, final.ending.reason) == ("Sunny.", FinishReason.END_OF_TURN)
    assert [message.role for message in chat.messages] == ["user", "assistant", "tool", "assistant"]

    # The template spells the call just as it was read, and once only.
    prompt = model.engine.last_prompt
    assert prompt.count(caller.find) == 1
    assert prompt.index(caller.find) < prompt.index("Sun all day")
    if caller.keeps_cache:
        assert final.ending.cached_tokens >= asking.ending.prompt_tokens + asking.ending.reply_tokens


@each_caller([name for name in DISTINCT if CALLERS[name].both], published=True)
@pytest.mark.parametrize("markers_are", ["special", "added", "text"])
def test_text_and_two_calls(caller, markers_are):
    model = caller.model(caller.script(f"I will look.\n{caller.both}"), markers_are=markers_are)
    message = written(model, {"stops": ["\n", "Köln", "}", "find"]})
    assert (message.text, calls_of(message)) == ("I will look.", [FOUND, ("find_all", {})])
    assert message.ending.reason is FinishReason.TOOL_CALLS

    results = tuple(ToolResult(call.id, call.name, "Done") for call in message.calls)
    turns = (
        Turn("user", "Hi"),
        Turn("assistant", "", calls=message.calls),
        Turn("tool", "", results=results),
    )
    assert caller.both in model.vocabulary.unmarked(prompt_for(model, turns=turns).text)


def test_gpt_oss_names_its_tool_after_the_channel():
    caller = CALLERS["gpt-oss"]
    script = (
        "<|channel|>analysis<|message|>Ask to=someone.<|end|><|start|>assistant"
        "<|channel|>commentary<|message|>One moment.<|end|><|start|>assistant"
        '<|channel|>commentary to=functions.find <|constrain|>json<|message|>{"city":"Oslo"}<|call|>'
    )
    message = written(caller.model(script))
    assert (message.reasoning, message.text) == ("Ask to=someone.", "One moment.")
    assert calls_of(message) == [("find", {"city": "Oslo"})]


@each_caller(published=True)
def test_no_history_breaks_a_template(caller):
    first = ToolCall("same", "find", '{"city": "Oslo"}')
    second = ToolCall("same", "find", '{"city": "Rome"}')
    turns = turns_of(
        ("user", TextPart("One")),
        ("assistant", TextPart("Denied"), first, second),
        ("user", TextPart("Two")),
        ("assistant", ToolCall("cut", "find", '{"city": "Li'), ToolCall("nameless", "", "")),
        ("assistant", ToolCall("deep", "find", '{"a":' * 400 + "1" + "}" * 400)),
        ("user", TextPart("Three")),
        ("assistant", TextPart("Imported"), first, ToolResult("same", "", "Rain"), TextPart("It rains")),
        ("tool", ToolResult("unknown", "clock", "Noon")),
        ("assistant", first, second),
        ("tool", ToolResult("same", "find", "Snow")),
    )
    text = prompt_for(caller.model(), {"system_prompt": "Be brief"}, turns=turns).text

    expected = ["One", "Oslo", "Rome", NO_RESULT, "Two", NO_RESULT, "Three", "Oslo", "Rain", "It rains"]
    position = 0
    for word in [*expected, "Noon", "Oslo", "Snow", NO_RESULT]:
        position = text.index(word, position)
    assert "Be brief" in text


@each_caller(published=True)
def test_descriptions_arguments_and_results_stay_text(caller):
    model = caller.model()
    control = model.vocabulary.control

    def control_tokens_with(text):
        escaped = "".join(f"\\u{ord(character):04x}" for character in text)
        call = ToolCall("1", "find", f'{{"city": "{escaped}", "days": ["{escaped}"], "{escaped}": "a"}}')
        turns = turns_of(("user", TextPart("Hi")), ("assistant", call), ("tool", ToolResult("1", "", text)))
        tools = (tool("find", description=text, city={"type": "string", "description": text}),)
        return [token for token in prompt_for(model, tools=tools, turns=turns).tokens if token in control]

    assert control_tokens_with(" ".join(control.values())) == control_tokens_with("plain")


@each_caller(published=True)
def test_schemas_that_a_template_does_not_expect(caller):
    odd = tool("odd", level={"type": "integer", "enum": [1, 2], "default": 1}, anything=True)
    text = prompt_for(caller.model(), tools=(odd, Tool("bare", "", JsonSchema({})))).text
    assert "anything" in text
    assert "bare" in text


@each_caller(["granite-3.3"], published=True)
def test_a_system_prompt_does_not_hide_how_to_call(caller):
    text = prompt_for(caller.model(), {"system_prompt": "Be brief"}).text
    assert text.index("<|tool_call|>") < text.index("Be brief")


def test_smollm3_gets_its_tools_as_it_was_trained_on_them():
    source = "{# <tool_call> #}{% for tool in xml_tools or [] %}{{ tool | string }}{% endfor %}"
    model = ScriptedModel(tokenizer=byte_tokenizer(source + CALLERS["smollm3"].source))
    assert model.info.uses_tools
    assert prompt_for(model).text.startswith("{'name': 'find', 'description': 'Does find.', 'parameters': {")


def test_a_model_without_a_template_calls_too():
    model = ScriptedModel(CALLERS["phi-3.5"].find, tokenizer=byte_tokenizer(template=None))
    assert calls_of(written(model)) == [FOUND]
    assert "Does find." in model.engine.last_prompt


@each_caller([name for name in DISTINCT if name != "gpt-oss"])
@pytest.mark.parametrize("markers_are", ["special", "text"])
def test_talk_of_a_call_loses_no_words(caller, markers_are):
    opening = call_format_for(caller.source).opening
    talk = (
        f"{opening} opens one, as in `{caller.find.splitlines()[0]}`:\n```\n{caller.find}\n```\nSo: {opening}"
    )
    talk = talk.strip()
    message = written(caller.model(talk, markers_are=markers_are))
    assert (message.text, message.calls, message.ending.reason) == (talk, (), FinishReason.END_OF_TURN)


def test_json_that_names_no_tool_is_an_answer_of_llama():
    assert written(CALLERS["llama-3.2"].model('{"name": "Ada"}')).text == '{"name": "Ada"}'


def test_a_call_can_follow_a_code_block_at_once():
    caller = CALLERS["ministral-3"]
    message = written(caller.model(f"```\nx\n```{caller.find}"))
    assert (message.text, calls_of(message)) == ("```\nx\n```", [FOUND])


@pytest.mark.parametrize("fields", [{"tools": ()}, {"tool_choice": "none"}])
def test_without_tools_a_call_is_text(fields):
    caller = CALLERS["qwen2.5"]
    model = caller.model(caller.find, markers_are="text")
    assert written(model, **fields).text == caller.find
    assert "find" not in model.engine.last_prompt


@each_caller(DISTINCT)
@settings(max_examples=30)
@given(data=st.data())
def test_no_split_changes_the_text_or_the_calls(caller, data):
    call_format = call_format_for(caller.source)
    grammar = grammar_for(caller.source + "</think></response>", control_tokens=())
    words = [caller.find, *filter(None, call_format.literals), *sorted(grammar.markers), *"a `\n<", "```"]
    text = "".join(data.draw(st.lists(st.sampled_from(words))))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))

    def parts_of(pieces):
        finder = CallFinder(call_format, ["find"], opening_is_token=False, only_first=False)
        splitter = ReasoningSplitter(grammar=grammar, finder=finder)
        return split_whole(splitter, pieces), splitter.in_calls, splitter.calls_text

    whole = parts_of([text])
    assert parts_of(text) == whole
    assert parts_of([text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]) == whole


def test_old_turns_are_dropped_with_their_results():
    model = CALLERS["qwen2.5"].model("Fine.", context=1200)
    chat = Chat(tools=(tool("find", city=STRING),))
    for number in range(8):
        chat.add("user", f"Question {number}")
        chat.add("assistant").parts = (ToolCall("1", "find", f'{{"city": "Call {number}"}}'),)
        chat.add_results((ToolResult("1", "find", f"Result {number}"),))
        dropped = answer(model, None, chat).ending.dropped_messages
        kept = [f"Call {earlier}" in model.engine.last_prompt for earlier in range(8)]
        assert kept == [f"Result {earlier}" in model.engine.last_prompt for earlier in range(8)]
        assert kept.index(True) * 4 == dropped
    assert dropped
