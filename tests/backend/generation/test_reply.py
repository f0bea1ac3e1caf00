import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import Chat, Finished, Settings, StopKeyword, Text
from backend.generation.detokenizer import Detokenizer
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.vocabulary import Vocabulary
from tests.support.errors import assert_plain_sentence, refused
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import CHATML, byte_tokenizer, sentencepiece_tokenizer

VOCABULARIES = [Vocabulary(byte_tokenizer()), Vocabulary(sentencepiece_tokenizer())]


@pytest.mark.parametrize(
    ("script", "settings", "text", "reason"),
    [
        ("Hello", {"stops": ["Hi"]}, "Hello", "end_of_turn"),  # the prompt says Hi
        ("a END b", {"stops": ["end"], "max_tokens": 5}, "a ", "keyword"),
        ("a END b", {"stops": ["end"], "max_tokens": 4}, "a EN", "length"),
        ("\n\n one\ntwo", {"stops": ["\n"]}, "one", "keyword"),
        ("a<|im_end|>b", {}, "a", "end_of_turn"),  # named by the template alone
        ("a<|im_end|>b", {"stops": ["<|im_end|>"]}, "a", "end_of_turn"),
        ("a<|tool|>b", {}, "ab", "end_of_turn"),
        ("a<|tool|>b", {"stops": ["<|TOOL|>"]}, "a", "keyword"),
        ("a<|tool|>b", {"stops": [StopKeyword("<|tool|>", keep=True)]}, "a<|tool|>", "keyword"),
        ("a<|tool|>b", {"stop_tokens": [260]}, "a", "end_of_turn"),
        ("🦊終わり", {"stops": ["終"]}, "🦊", "keyword"),
        ("a🦊", {"max_tokens": 3}, "a", "length"),
        ("x = ' a ' .", {}, "x = ' a ' .", "end_of_turn"),
        ("<think>say END</think>\nHi END", {"stops": ["END"]}, "Hi ", "keyword"),
        ("Use <think> tags", {}, "Use <think> tags", "end_of_turn"),
    ],
)
def test_where_a_reply_ends(script, settings, text, reason):
    message = answer(ScriptedModel(script), **settings)
    assert (message.text, message.ending.reason) == (text, reason)


def test_a_thought_that_the_template_opened():
    template = CHATML.replace("assistant\n{% endif", "assistant\n<think>\n{% endif")
    message = answer(
        ScriptedModel("say END</think>Hi END", tokenizer=byte_tokenizer(template)), stops=["END"]
    )
    assert (message.reasoning, message.text) == ("say END", "Hi ")


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "</th", " ", "a"])).map("".join))
def test_no_split_changes_what_is_reasoning(text):
    def split(pieces):
        splitter = ReasoningSplitter()
        return ["".join(side) for side in zip(*map(splitter.feed, pieces), splitter.finish(), strict=True)]

    assert split(text) == split([text])


@given(
    st.lists(st.sampled_from([" red", " fox", " ", "🦊", "終", "é", "\n", "a"])),
    st.sampled_from(VOCABULARIES),
)
def test_pieces_add_up_and_hold_whole_characters(parts, vocabulary):
    prompt, tokens = vocabulary.encode("a終"), vocabulary.encode("a終" + "".join(parts))
    detokenizer = Detokenizer(vocabulary.decode, prompt)
    assert "".join(map(detokenizer.feed, tokens[len(prompt) :])) == "".join(parts)


def test_raw_has_no_template_and_keeps_leading_space():
    model = ScriptedModel("red fox", tokenizer=sentencepiece_tokenizer())
    assert answer(model, "The", raw=True).text == " red fox"
    assert model.engine.last_prompt == "<s> The"


def test_a_long_url_appears_gradually():
    events = ScriptedModel("https://example.com/" + "x" * 180).reply(Chat(), "Hi")
    assert [len(event.text) for event in events if isinstance(event, Text)] == [1] * 200


def test_cancel_releases_held_text():
    chat = Chat(settings=Settings(stops=["aab"]))
    reply = ScriptedModel("aaa and more").reply(chat, "Hi")
    for event in reply:
        if event == Text("a"):  # the other two are held
            reply.cancel()
    assert (chat.messages[-1].text, event.reason) == ("aaa", "cancelled")


def test_keywords_can_change_in_mid_reply():
    reply = ScriptedModel("one two one").reply(Chat(), "Hi")
    for event in reply:
        if event == Text("w"):
            reply.set_stops(["ONE"])
    assert reply.message.text == "one two "


def test_the_next_turn_sees_what_the_user_saw():
    model, chat = ScriptedModel("<think>hm</think>Yes STOP secret"), Chat(settings=Settings(stops=["stop"]))
    answer(model, "One", chat)
    answer(model, "Two", chat)
    assert "<|im_start|>assistant\nYes <|im_end|>" in model.engine.last_prompt


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (np.full(263, np.nan, np.float32), "NaN"),
        (np.full(263, np.inf, np.float32), "NaN"),
        (KeyError(1), "failed"),
    ],
)
def test_a_fault_keeps_the_partial_reply(fault, cause):
    model = ScriptedModel(["so far", fault], "fine")
    message = answer(model, stops=["farther"])
    assert (message.text, message.ending.reason) == ("so far", "error")
    assert_plain_sentence(message.ending.error, cause)
    assert answer(model).text == "fine"


def test_retry_adds_a_branch():
    model, chat = ScriptedModel("one", "two"), Chat()
    first, second = answer(model, "Hi", chat), answer(model, None, chat)
    assert [message.text for message in chat.messages] == ["Hi", "two"]
    assert chat.alternatives(second) == [first, second]


def test_a_new_reply_ends_an_unfinished_one():
    model = ScriptedModel("first reply", "second")
    old = model.reply(Chat(), "Hi")
    next(event for event in old if isinstance(event, Text))
    assert answer(model).text == "second"
    assert [type(event) for event in old] == [Finished]
    assert old.message.text == "f"


@pytest.mark.parametrize("text", [" ", None])
def test_nothing_to_reply_to(text):
    with refused("no message"):
        ScriptedModel("x").reply(Chat(), text)


def test_close_completes_a_reply_that_records_the_settings_it_used():
    reply = ScriptedModel("aaa more", context=500).reply(Chat(settings=Settings(context_length=9000)), "Hi")
    reply.set_stops(["aab"])
    next(event for event in reply if isinstance(event, Text))
    reply.close()
    assert (reply.message.text, reply.message.ending.reason) == ("aaa", "cancelled")
    assert reply.message.settings == Settings(stops=["aab"], temperature=0, context_length=500)
