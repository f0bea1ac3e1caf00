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
from backend.models.servers import opened_reasoning
from backend.models.servers.opened_reasoning import OpenedReasoning
from tests.support.servers import SILENCE, answer

THOUGHT = "The user: wants a sum."
UNOPENED = [f"{THOUGHT}\n", "</think>", "\n\nIt is 4."]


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
    other_chat = Chat(settings=Settings(stops=["User:", " is"]))
    for next_model, next_chat in ((model, other_chat), (load_model(server.name), chat)):
        next_chat.settings = other_chat.settings
        *events, _ = reply_slowly(server, next_model, next_chat, UNOPENED)
        assert events == [Reasoning(THOUGHT), Text("It")]


@pytest.mark.parametrize(
    ("pieces", "reasoning", "text"),
    [
        (UNOPENED, THOUGHT, "It is 4."),
        ([f"<think>{THOUGHT}", *UNOPENED[1:]], THOUGHT, "It is 4."),
        ([{"choices": [{"delta": {"reasoning": THOUGHT}}]}, "It is 4."], THOUGHT, "It is 4."),
        (["No thought.", " User: more"], "", "No thought. "),
    ],
)
def test_a_name_that_promises_reasoning_may_be_wrong(server, pieces, reasoning, text):
    server.model = "DeepSeek-R1-Distill"
    chat = Chat(settings=Settings(stops=["User:"]))
    reply_slowly(server, load_model(server.name), chat, pieces)
    assert parts(chat) == (reasoning, text)


def test_continue_mends_a_reply_that_a_keyword_cut_in_its_reasoning(server):
    model, chat = load_model(server.name), Chat(settings=Settings(stops=["User:"]))
    server.scripts += [[THOUGHT, SILENCE], UNOPENED[1:]]
    *_, ending = model.reply(chat, "Hi")
    assert ending.reason is FinishReason.KEYWORD
    list(model.resume(chat))
    assert parts(chat) == (THOUGHT, "It is 4.")


@pytest.mark.parametrize(
    "text",
    ["Close it with `</think>`.", "The tag </think> ends it.", "```\n</think>\n```", "So:<think>a</think>b"],
)
def test_an_answer_may_speak_of_the_tag(server, text):
    reply = answer(server, list(text))
    assert (reply.reasoning, reply.text) == ("", text)


@given(
    st.sampled_from(["Hm.\n</think>\n\nYes", "<think>Hm.</think>Yes", "Hm.[/THINK]Yes", " Yes"]),
    st.sampled_from([None, "", "<think>"]),
    st.integers(1, 9),
)
def test_no_split_or_expectation_changes_the_message(text, expected, size):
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
    assert (message.reasoning, message.text) == ("Hm." if "Hm" in text else "", "Yes")
