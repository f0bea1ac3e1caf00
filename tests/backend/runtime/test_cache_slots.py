"""The bounds of the cache slots, and how they give way when memory is short."""

import psutil
import pytest

from backend import Chat, PromptProgress, Settings
from backend.errors import out_of_memory_in_reply
from backend.runtime import cache_slots
from backend.runtime.cache_slots import MOST_SLOTS
from tests.support.scripted import ScriptedModel, answer

CONTEXT = 1000


@pytest.fixture
def model():
    return ScriptedModel("Yes.", context=CONTEXT)


def chats_on(model, count):
    chats = [Chat(settings=Settings(system_prompt=str(number))) for number in range(count)]
    for chat in chats:
        answer(model, "Hi", chat)
    return chats


def is_cached(model, chat):
    reply = model.reply(chat)
    unread = {event.total for event in reply if isinstance(event, PromptProgress)}
    assert reply.message.text == "Yes."
    return unread == {1}


def leave_available(monkeypatch, size):
    memory = psutil.virtual_memory()._replace(available=size)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)


def test_one_chat_is_never_copied(model):
    chat = Chat()
    for text in ["Hi", None, *["x" * 200] * 6]:
        answer(model, text, chat)
    chat.settings = Settings(system_prompt="Start again.")
    assert answer(model, "So?", chat).ending.dropped_messages
    assert model.engine.saves == 0


@pytest.mark.parametrize(("others", "is_kept"), [(MOST_SLOTS, True), (MOST_SLOTS + 1, False)])
def test_the_chat_that_was_left_longest_ago_loses_its_slot(model, others, is_kept):
    first, *_ = chats_on(model, 1 + others)
    assert is_cached(model, first) == is_kept


def test_slots_are_bounded_in_bytes(model, monkeypatch):
    chats_on(model, 1)
    monkeypatch.setattr(cache_slots, "MOST_BYTES", 1.5 * model.engine.saved_cache_size())
    first, second, _ = chats_on(model, 3)
    assert is_cached(model, second)
    assert not is_cached(model, first)


def test_nothing_is_copied_into_memory_that_a_full_context_needs(model, monkeypatch):
    leave_available(monkeypatch, CONTEXT * model.engine.bytes_per_token)
    chats_on(model, 3)
    assert model.engine.saves == 0


def test_slots_are_given_up_when_other_programs_take_the_memory(model, monkeypatch):
    first, second = chats_on(model, 2)
    with monkeypatch.context() as patch:
        leave_available(patch, 0)
        assert is_cached(model, second)
    assert not is_cached(model, first)


@pytest.mark.parametrize("method", ["save_cache", "restore_cache"])
@pytest.mark.parametrize("error", [MemoryError(), out_of_memory_in_reply()])
def test_a_copy_that_finds_no_memory_only_costs_time(model, monkeypatch, method, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(model.engine, method, fail)
    first, _ = chats_on(model, 2)
    assert not is_cached(model, first)


def test_a_reply_that_runs_out_of_memory_takes_that_of_the_slots_and_goes_on():
    model = ScriptedModel("Yes.", ["one ", out_of_memory_in_reply(), "two"], "Yes.")
    (first,) = chats_on(model, 1)
    message = answer(model, "Count.")
    assert (message.text, message.ending.reason) == ("one two", "end_of_turn")
    assert not is_cached(model, first)


def test_without_slots_the_lack_of_memory_is_reported():
    message = answer(ScriptedModel(["one ", out_of_memory_in_reply(), "two"]))
    assert (message.text, message.ending.error) == ("one ", str(out_of_memory_in_reply()))
