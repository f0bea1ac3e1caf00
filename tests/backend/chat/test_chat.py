import pytest
from hypothesis import given

from backend import Chat, Message, Settings
from backend.chat.chat import snapshot
from backend.chat.fields import fields_of
from backend.chat.message import STATE
from backend.chat.parts import ToolCall
from backend.chat.settings import RANGES
from tests.support.chats import chats
from tests.support.errors import refused


def test_branches_keep_what_follows_them():
    chat = Chat()
    chat.add("user", "  Hello\nthere ")
    first = chat.add("assistant", "one")
    chat.add("user", "more")
    chat.rewind(first)
    second = chat.add("assistant", "two")
    assert [message.text for message in chat.messages[1:]] == ["two"]
    assert chat.alternatives(second) == [first, second]
    chat.select(first)
    assert [message.text for message in chat.messages[1:]] == ["one", "more"]
    assert chat.title == "Hello there"


@pytest.mark.parametrize(
    "bad",
    [{"temperature": -1}, {"temperature": float("nan")}, {"top_p": 2}, {"max_tokens": 0}, {"seed": 1.5}],
)
def test_bad_settings_are_refused(bad):
    with refused("cannot be"):
        Settings(**bad)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [("top_p", "0,9", 0.9), ("context_length", "4,096", 4096), ("seed", " ", None)],
)
def test_numbers_as_people_type_them(name, typed, value):
    assert RANGES[name].parse(typed) == value


def test_none_means_the_default_for_every_setting():
    assert Settings(**dict.fromkeys(fields_of(Settings()))) == Settings()
    assert Settings(reduce_repetition=1).reduce_repetition is True


@pytest.mark.parametrize(
    ("text", "title"), [("*opens the door* Evening", "opens the door Evening"), ("f(*a, *b) is 2*3*4",) * 2]
)
def test_a_title_loses_emphasis_but_no_other_asterisk(text, title):
    (chat := Chat()).add("user", text)
    assert chat.title == title


@given(chats())
def test_a_snapshot_is_equal_and_shares_no_message(chat):
    copy = snapshot(chat)
    assert copy == chat
    assert not set(map(id, copy.tree)) & set(map(id, chat.tree))


def test_a_snapshot_takes_every_field_of_a_message():
    views = {"text", "reasoning", "attachments"}
    names = {"parts", *fields_of(Message(role="user"))} - views
    assert names == set(STATE)  # which is what equality compares
    message = Message(**{name: object() for name in names} | {"parts": (ToolCall("1", "search", "{}"),)})
    chat = Chat()
    chat.tree.append(message)
    assert snapshot(chat).tree == [message]
