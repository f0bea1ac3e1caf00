"""Reasoning that a server's template opened, so that only its closing tag is sent."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import Chat, FinishReason, Reasoning, Settings, Text, load_model
from backend.chat.events import Retracted
from backend.chat.message import Message
from backend.generation.answer import AnswerStream
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.writer import Piece
from backend.remote import opened_reasoning
from backend.remote.opened_reasoning import OpenedReasoning
from tests.support.servers import SILENCE

THOUGHT = "The user: wants a sum."
UNOPENED = [f"{THOUGHT}\n", "</think>", "\n\nIt is 4."]
CUT_OFF = {"choices": [{"delta": {}, "finish_reason": "length"}]}


def reply_slowly(server, model, chat, pieces):
    """The server sends the rest only once its first piece has been shown. Gives the events."""
    was_shown = threading.Event()
    server.scripts.append([pieces[0], was_shown, *pieces[1:]])
    events = []
    for event in model.reply(chat, "Hi"):
        events.append(event)
        was_shown.set()
    return events


def parts(chat):
    return chat.messages[-1].reasoning, chat.messages[-1].text


def test_a_short_one_is_never_shown_as_the_answer(server, monkeypatch):
    monkeypatch.setattr(opened_reasoning, "WAIT_SECONDS", 60)
    server.scripts.append(UNOPENED)
    *events, _ = load_model(server.name).reply(Chat(settings=Settings(stops=["User:"])), "Hi")
    assert events == [Reasoning(THOUGHT), Text("It is 4.")]


def test_a_long_one_is_moved_and_the_next_is_expected(server):
    model, chat = load_model(server.name), Chat()
    events = reply_slowly(server, model, chat, UNOPENED)
    assert [type(event) for event in events[:2]] == [Text, Retracted]
    assert parts(chat) == (THOUGHT, "It is 4.")
    *events, _ = reply_slowly(server, model, Chat(settings=Settings(stops=["User:", " is"])), UNOPENED)
    assert events == [Reasoning(THOUGHT), Text("It")]


def assert_a_keyword_stops_a_plain_reply(server, model, chat):
    chat.settings = Settings(stops=["User:"])
    server.scripts.append(["Hello there. ", "User: more", CUT_OFF])
    *events, ending = model.reply(chat, "Hi")
    assert (events, ending.reason) == ([Text("Hello there. ")], FinishReason.KEYWORD)


@pytest.mark.parametrize("name", ["DeepSeek-R1-Distill", "QwQ-32B", "Qwen3-Thinking"])
def test_nothing_is_expected_from_a_name_or_from_before_the_model_was_loaded(server, name):
    server.model = name
    chat = Chat()
    server.scripts.append(UNOPENED)
    list(load_model(server.name).reply(chat, "Hi"))
    assert_a_keyword_stops_a_plain_reply(server, load_model(server.name), chat)


@pytest.mark.parametrize(
    ("pieces", "reasoning", "text"),
    [
        ([f"<think>{THOUGHT}", *UNOPENED[1:]], THOUGHT, "It is 4."),
        ([{"choices": [{"delta": {"reasoning": THOUGHT}}]}, "It is 4."], THOUGHT, "It is 4."),
        (["No thought.", " User: more"], "", "No thought. "),
        (["Use **", "</think>", "** there."], "", "Use **</think>** there."),
        ([THOUGHT, CUT_OFF], THOUGHT, ""),
    ],
)
def test_an_expectation_that_is_not_borne_out_lasts_one_reply(server, pieces, reasoning, text):
    model = load_model(server.name)
    server.scripts.append(UNOPENED)
    list(model.reply(Chat(), "Hi"))
    chat = Chat(settings=Settings(stops=["User:"]))
    reply_slowly(server, model, chat, pieces)
    assert parts(chat) == (reasoning, text)
    assert_a_keyword_stops_a_plain_reply(server, model, chat)


def test_continue_mends_a_reply_that_a_keyword_cut_in_its_reasoning(server):
    model, chat = load_model(server.name), Chat(settings=Settings(stops=["User:"]))
    server.scripts += [[THOUGHT, SILENCE], UNOPENED[1:]]
    *_, ending = model.reply(chat, "Hi")
    assert ending.reason is FinishReason.KEYWORD
    list(model.resume(chat))
    assert parts(chat) == (THOUGHT, "It is 4.")


MENTIONS = [
    "Close it with `</think>`.",
    "The tag </think> ends it.",
    "Split the text on '</think>' and keep the rest.",
    "Use **</think>** to close the block.",
    "Tags such as (</think>) end it.",
    "Close it with </think>",
    "Close it with </think>\nThen answer.",
    "</think> closes the block.",
    "The closing tag is:\n\n</think>\n\nPut it last.",
    "使用</think>标签。",
    "```\n</think>\n```",
    "So:<think>a.</think>b",
]
PARTS_OF = {
    "Hm.\n</think>\n\nYes": ("Hm.", "Yes"),
    "2 + 2 = 4</think>\r\nYes": ("2 + 2 = 4", "Yes"),
    "Hm.[/THINK]Yes": ("Hm.", "Yes"),
    "Hm.</think>**Yes**": ("Hm.", "**Yes**"),
    "Hm.\n</think>": ("Hm.", ""),
    "</think>Yes": ("", "Yes"),
    "<think>Hm.</think>Yes": ("Hm.", "Yes"),
    " Yes": ("", "Yes"),
    **{text: ("", text) for text in MENTIONS},
}


@pytest.mark.parametrize("text", PARTS_OF)
@given(expected=st.sampled_from([None, "", "<think>"]), size=st.integers(1, 9))
def test_only_a_real_tag_ends_reasoning_whatever_the_split_or_expectation(text, expected, size):
    reasoning = OpenedReasoning(expected)
    fed = [reasoning.feed(Piece(text[start : start + size])) for start in range(0, len(text), size)]
    message = Message(role="assistant")
    stream = AnswerStream(ReasoningSplitter(trims_end=True), ())
    for item in (item for items in [*fed, reasoning.finish(is_complete=True)] for item in items):
        if isinstance(item, Retracted):
            stream.start_over()
        for event in [item] if isinstance(item, Retracted) else stream.feed(item):
            message.apply(event)
    for event in stream.finish():
        message.apply(event)
    assert (message.reasoning, message.text) == PARTS_OF[text]
