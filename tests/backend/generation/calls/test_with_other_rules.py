"""Calls beside reasoning, keywords, steering, a GPU's sampler and Continue."""

import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest

from backend import Chat, FinishReason, Reasoning, Settings, StopKeyword, Text
from backend.chat.events import CallBegun, Called
from backend.chat.parts import ToolCall, ToolResult
from backend.errors import InvalidSettingError
from backend.generation.calls.known_formats import call_format_for
from backend.generation.request import Turn
from tests.support.babbling import SamplingEngine, WishingEngine
from tests.support.calling import (
    CALLERS,
    DISTINCT,
    FIND,
    FIND_ALL,
    FIND_ARGUMENTS,
    TOOLS,
    ErraticEngine,
    calls_of,
    each_caller,
    request,
    tool,
    written,
)
from tests.support.scripted import ScriptedEngine, ScriptedModel, answer
from tests.support.tokenizers import CHATML, word_tokenizer

HERMES = CALLERS["qwen2.5"]
FOUND = ("find", FIND_ARGUMENTS)
OSLO = '<tool_call>|\n|{"name": "find", "arguments": {"city": "Oslo"}}\n|</tool_call>'
IN_OSLO = [("find", {"city": "Oslo"})]


class SecondThoughtsEngine(WishingEngine):
    """It follows the text of its wishes, in whichever tokens that has been written."""

    def logits(self):
        header = len(self.tokens) - self.tokens[::-1].index(self.header[0]) - 1
        so_far = self.vocabulary.decode(self.tokens[header + len(self.header) :])
        pieces = self.vocabulary.pieces
        logits = np.full(len(pieces), -100, np.float32)
        for rank, wish in enumerate(self.wishes):
            text = self.vocabulary.decode(wish) + "</s>"
            for token, piece in enumerate(pieces if text.startswith(so_far) else ()):
                if text.startswith(piece, len(so_far)):
                    logits[token] = max(logits[token], 0.01 * len(piece) - rank)
        return logits


class OnDeviceEngine(SecondThoughtsEngine):
    """Keeps its logits as a GPU does, and counts the draws for which it did."""

    feed = SamplingEngine.feed
    draws = 0

    def sample(self, penalties, draw):
        self.draws += 1
        return SamplingEngine.sample(self, penalties, draw)


def wishing(*wishes, caller=HERMES, engine_class=SecondThoughtsEngine, **options):
    pieces = {piece for wish in wishes for piece in wish.split("|") if piece}
    tokenizer = word_tokenizer(sorted(pieces))
    tokenizer.chat_template = caller.source
    return ScriptedModel(*wishes, tokenizer=tokenizer, engine_class=engine_class, **options)


def test_the_order_of_events():
    model = HERMES.model(f"<think>Hm</think>Wait.\n{HERMES.both}")
    events = model.generate(request({"stops": ["Wait. And"]}))
    kinds = [type(event) for event in events if isinstance(event, Reasoning | Text | CallBegun | Called)]
    assert kinds == [Reasoning, Reasoning, Text, CallBegun, Called, CallBegun, Called]


def test_a_call_in_the_reasoning_is_only_thought_about():
    message = written(HERMES.model(f"<think>{HERMES.find}</think>No."))
    assert (message.reasoning, message.text, message.calls) == (HERMES.find, "No.", ())


@pytest.mark.parametrize("keyword", ["Wait", StopKeyword("Wait", whole_word=True)])
def test_a_keyword_before_a_call_stops_the_reply_and_continue_makes_the_call(keyword):
    model = wishing(f"So |Wait\n|{OSLO}")
    chat = Chat(settings=Settings(stops=[keyword]), tools=TOOLS)
    message = answer(model, chat=chat)
    assert (message.text, message.calls, message.ending.reason) == ("So ", (), FinishReason.KEYWORD)
    list(model.resume(chat))
    assert (message.text, calls_of(message)) == ("So Wait", IN_OSLO)


def test_a_line_break_that_no_call_follows_still_stops_the_reply():
    message = written(HERMES.model("One\nTwo"), {"stops": ["\n"]})
    assert (message.text, message.full_text) == ("One", "One\nT")


def test_a_keyword_that_spells_a_token_of_the_call_cuts_nothing():
    message = written(HERMES.model(HERMES.find), {"stops": ["<tool_call>", "</tool_call>"]})
    assert calls_of(message) == [FOUND]


@pytest.mark.parametrize("can_crop", [True, False])
@pytest.mark.parametrize("choice", ["required", FIND])
def test_a_forced_call_comes_after_the_reasoning(choice, can_crop):
    thought = "<think>|Hm|</think>|"
    model = wishing(f"{thought}I know| it", thought + OSLO, can_crop=can_crop)
    message = written(model, tool_choice=choice)
    assert (message.reasoning, message.text, calls_of(message)) == ("Hm", "", IN_OSLO)


def test_a_model_that_would_leave_in_mid_thought_makes_its_forced_call():
    message = written(wishing("<think>|Hm"), {"max_tokens": 200}, (FIND_ALL,), tool_choice=FIND_ALL)
    assert message.reasoning.startswith("Hm")
    assert calls_of(message) == [("find_all", {})]


def test_one_call_only():
    assert calls_of(written(wishing(f"{OSLO}|\n|{OSLO}", OSLO), parallel_calls=False)) == IN_OSLO


def test_a_model_that_was_not_trained_on_calls_makes_one_at_a_time():
    model = wishing(f"{OSLO}|\n|{OSLO}", OSLO)
    untrained = wishing(f"{OSLO}|\n|{OSLO}", OSLO, caller=replace(HERMES, source=CHATML))
    assert (len(written(model).calls), len(written(untrained).calls)) == (2, 1)


def test_none_bars_the_token_that_opens_a_call():
    model = HERMES.model(HERMES.find)
    [opening] = model.vocabulary.control_tokens(["<tool_call>"])
    generation = model.generate(request(tool_choice="none"))
    list(generation)
    assert opening not in generation.tokens


@pytest.mark.parametrize("engine_class", [SecondThoughtsEngine, OnDeviceEngine])
@pytest.mark.parametrize("settings", [{}, {"avoid": ["other"]}])
def test_a_tool_that_is_not_offered_cannot_be_named_even_by_the_first_token(engine_class, settings):
    wishes = ["<tool_call>|invented|</tool_call>", "<tool_call>| tag", "<tool_call>|find_all|</tool_call>"]
    model = wishing(*wishes, caller=CALLERS["glm-4.7"], engine_class=engine_class)
    assert calls_of(written(model, settings)) == [("find_all", {})]


def test_a_gpu_draws_the_free_text_itself_and_gets_no_mask():
    model = wishing(f"One| two| three|\n|{OSLO}", engine_class=OnDeviceEngine)
    message = written(model)
    assert (message.text, calls_of(message)) == ("One two three", IN_OSLO)
    assert model.engine.draws == 7  # up to the token that shows that it is a call


def test_tokens_that_the_format_forces_take_no_steps():
    class CountingEngine(ScriptedEngine):
        steps_taken = 0

        def extend(self, tokens):
            self.steps_taken += 1
            return super().extend(tokens)

    model = HERMES.model(HERMES.find, engine_class=CountingEngine)
    assert written(model).ending.reply_tokens > 2 * model.engine.steps_taken


def test_phrases_are_avoided_up_to_a_call_and_not_in_it():
    model = wishing(f"To| Oslo|\n|{OSLO}", f"To| town|\n|{OSLO}")
    message = written(model, {"avoid": [StopKeyword("Oslo", whole_word=True), "tool"]})
    assert (message.text, calls_of(message)) == ("To town", IN_OSLO)
    assert message.ending.avoided


def test_the_repetition_rule_leaves_arguments_alone():
    line = "the quick brown fox jumps over the lazy dog"
    words = line.replace(" ", "| ")
    call = OSLO.replace("Oslo", f"|{words}|")
    turns = (Turn("user", "Hi"), Turn("assistant", f"Look, {line}."), Turn("user", "More"))
    settings = {"reduce_repetition": True, "repetition_strength": "strong"}

    def reply_to_wish(wish):
        others = [wish.replace(f" {word}|", " other|") for word in line.split()]
        return written(wishing(wish, *others, engine_class=WishingEngine), settings, turns=turns)

    assert "other" in reply_to_wish(f"{words}|.").text
    assert calls_of(reply_to_wish(call)) == [("find", {"city": line})]


def test_a_given_start_is_for_text_only():
    settings = {"start_with": "Well, "}
    calling = written(wishing(OSLO), settings)
    assert (calling.text, calls_of(calling)) == ("", IN_OSLO)
    both = written(wishing("Yes", f"Well, |yes.|\n|{OSLO}"), settings)
    assert (both.text, calls_of(both)) == ("Well, yes.", IN_OSLO)


def test_with_a_schema_the_answer_is_calls_or_json():
    settings = {"json_schema": {"type": "array", "items": {"type": "string"}}}
    calling = written(wishing(OSLO), settings)
    assert (calling.text, calls_of(calling)) == ("", IN_OSLO)
    answering = written(wishing(f"Let me see.|{OSLO}", '["|<tool_call>|{|"]'), settings)
    assert (answering.text, answering.calls) == ('["<tool_call>{"]', ())


@each_caller(DISTINCT)
def test_an_erratic_model_under_every_rule_at_once(caller):
    schema = {"type": "array", "maxItems": 2, "items": {"type": "boolean"}}
    offered = tool("pick", ["size"], size={"enum": ["ab", "ba"]})
    model = caller.model(engine_class=ErraticEngine, can_crop=False, words=[caller.find[:14]])
    for seed in range(4):
        settings = {"seed": seed, "temperature": 1, "max_tokens": 200, "thinking_budget": 3, "avoid": ["ab"]}
        settings |= {"json_schema": schema, "stops": ["ba"], "reduce_repetition": True}
        message = written(model, settings, (offered,), tool_choice=["auto", offered][seed % 2], logprobs=1)
        if message.calls:
            assert message.text == ""
            jsonschema.validate(json.loads(message.calls[0].arguments), offered.parameters)
        else:
            assert seed % 2 == 0
            jsonschema.validate(json.loads(message.text), schema)


class ReadingOnEngine(ScriptedEngine):
    """Writes its script on from wherever a prompt has left off."""

    def __init__(self, vocabulary, scripts, can_crop):
        super().__init__(vocabulary, [""], can_crop)
        self.script = vocabulary.encode(scripts[0])

    def logits(self):
        lengths = range(len(self.script) - 1, -1, -1)
        done = next(
            length for length in lengths if not length or self.tokens[-length:] == self.script[:length]
        )
        logits = np.zeros(len(self.vocabulary.tokenizer), np.float32)
        logits[self.script[done]] = 100
        return logits


@each_caller([name for name in DISTINCT if name != "gpt-oss"])
@pytest.mark.parametrize("is_restarted", [False, True])
def test_continue_finishes_calls_wherever_they_were_cut(caller, is_restarted):
    text = "Ok." + call_format_for(caller.source).after_text if caller.both else ""
    calls = (caller.both or caller.find).replace("ö", "o")
    model = caller.model(caller.script(text + calls), engine_class=ReadingOnEngine)
    expected = written(model)
    length = expected.ending.reply_tokens
    for cut in [*range(1, 9), *range(9, length - 2, 7), length - 1, length]:
        chat = Chat(settings=Settings(max_tokens=cut), tools=TOOLS)
        message = answer(model, chat=chat)
        assert message.ending.reason is FinishReason.LENGTH
        ids = [call.id for call in message.calls]
        if is_restarted:
            answer(model, max_tokens=1)

        chat.settings = Settings(max_tokens=300)
        list(model.resume(chat))
        assert (message.text, calls_of(message)) == (expected.text, calls_of(expected))
        assert [call.id for call in message.calls[: len(ids)]] == ids
        assert message.ending.reason is FinishReason.TOOL_CALLS


def chat_cut_at(arguments):
    chat = Chat(tools=TOOLS)
    chat.add("user", "Hi")
    chat.add("assistant").parts = (ToolCall("1", "find", arguments),)
    return chat


def test_continue_in_the_format_of_gpt_oss():
    chat = chat_cut_at('{"city": "Os')
    list(CALLERS["gpt-oss"].model('lo"}<|call|>').resume(chat))
    assert calls_of(chat.messages[-1]) == IN_OSLO


def test_arguments_that_another_model_had_begun_are_written_anew():
    chat = chat_cut_at("<parameter=city>\nOs")
    list(wishing(OSLO).resume(chat))
    assert calls_of(chat.messages[-1]) == IN_OSLO


@pytest.mark.parametrize("tools", [(), (tool("other"),)])
def test_a_call_is_not_continued_without_its_tool(tools):
    chat = chat_cut_at('{"city": "Os')
    chat.tools = tools
    with pytest.raises(InvalidSettingError, match="switch its tool on"):
        HERMES.model().resume(chat)
    assert chat.messages[-1].calls[0].arguments == '{"city": "Os'


def test_a_cancelled_call_is_kept_as_far_as_it_got():
    model = HERMES.model(HERMES.find)
    reply = model.reply(Chat(tools=TOOLS), "Hi")
    next(event for event in reply if isinstance(event, CallBegun))
    reply.close()
    assert ([call.name for call in reply.message.calls], reply.message.ending.reason) == ([""], "cancelled")


def test_the_other_views_of_a_chat_count_its_tools():
    model = HERMES.model(HERMES.find)
    without_tools = model.tokens_in_use(Chat())
    chat = Chat(tools=TOOLS)
    assert model.tokens_in_use(chat) > without_tools
    message = answer(model, chat=chat)
    assert model.prompt_of(chat) == (model.engine.last_prompt, True)
    assert "Köln" in "".join(token.chosen.text for token in list(model.inspect(chat))[-1].tokens)

    chat.add_results((ToolResult(message.calls[0].id, "find", "Sun"),))
    chat.draft = "And then?"
    list(model.read_ahead(chat))
    assert all(word in model.engine.cached_text for word in ("Does find.", "Sun", "And then?"))


def test_a_real_model_without_tools_in_its_template_calls_when_it_must(smol):
    clock = tool("get_time", ["zone"], zone={"enum": ["Europe/Paris", "Asia/Tokyo"]})
    turns = (Turn("user", "What time is it in Tokyo?"),)
    settings = {"temperature": 0, "max_tokens": 80}
    message = written(smol, settings, (clock,), turns, tool_choice="required", parallel_calls=False)
    assert not smol.info.uses_tools
    assert (message.text, message.ending.reason) == ("", FinishReason.TOOL_CALLS)
    [(name, arguments)] = calls_of(message)
    assert name == clock.name
    jsonschema.validate(arguments, clock.parameters)
