"""Several callers of `generate` take turns with one engine."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from backend import Chat, Settings
from backend.generation.request import Request, Turn
from backend.runtime.local_model import LocalModel
from tests.support.callers import queued, text_of
from tests.support.errors import refused
from tests.support.scripted import ScriptedModel, answer


@pytest.fixture
def pool():
    with ThreadPoolExecutor(4) as running:
        yield running


def ask(model, text="Hi"):
    return model.generate(Request(turns=(Turn("user", text),), settings=Settings(), cache_key=text))


def running(model):
    generation = ask(model)
    next(generation)
    return generation


def test_callers_are_served_in_the_order_in_which_they_came(pool):
    model = ScriptedModel("first", "second", "third", "fourth")
    first = running(model)
    waiting = [queued(pool, model, ask(model, text)) for text in "abc"]
    assert text_of(first) == "first"
    assert [text_of(events.result(60)) for events in waiting] == ["second", "third", "fourth"]


def test_a_caller_can_cancel_while_it_waits(pool):
    model = ScriptedModel("first", "second")
    first = running(model)
    impatient = ask(model)
    impatient_events = queued(pool, model, impatient)
    patient_events = queued(pool, model, ask(model))

    impatient.cancel()
    assert [event.reason for event in impatient_events.result(60)] == ["cancelled"]
    assert text_of(first) == "first"
    assert text_of(patient_events.result(60)) == "second"


def test_a_reply_waits_for_other_callers_and_does_not_cancel_them(pool):
    model = ScriptedModel("first", "second")
    first = running(model)
    events = queued(pool, model, model.reply(Chat(), "Hi"))
    assert text_of(first) == "first"
    assert text_of(events.result(60)) == "second"


def test_closing_a_generation_or_a_fault_in_it_passes_the_turn_on(pool):
    model = ScriptedModel("first", [KeyError(1)], "third")
    first = running(model)
    failing, last = [queued(pool, model, ask(model)) for _ in range(2)]
    first.close()
    assert failing.result(60)[-1].reason == "error"
    assert text_of(last.result(60)) == "third"


@pytest.mark.parametrize("side_work", [LocalModel.read_ahead, LocalModel.inspect])
def test_side_work_that_is_left_holds_up_no_one_and_does_not_go_on_in_anothers_cache(side_work):
    model = ScriptedModel("Yes.")
    chat = Chat(draft="And?")
    answer(model, "Hi", chat)
    steps = side_work(model, chat)
    next(steps)

    assert answer(model).text == "Yes."
    cached = list(model.engine.tokens)
    assert list(steps) == []
    assert model.engine.tokens == cached


def test_unloading_cancels_every_caller(pool):
    model = ScriptedModel("first")
    first = running(model)
    events = queued(pool, model, ask(model))
    LocalModel.unload(model)
    assert events.result(60)[-1].reason == list(first)[-1].reason == "cancelled"
    with refused("has been unloaded"):
        ask(model)


def test_a_generation_that_is_dropped_midway_gives_the_engine_back():
    model = ScriptedModel("first", "second")
    generation = running(model)
    assert model.scheduler.callers == 1
    del generation
    assert model.scheduler.callers == 0


def test_the_next_prompt_has_the_text_that_a_cancelled_reply_held_back():
    model = ScriptedModel("zzz!", "Yes")
    chat = Chat(settings=Settings(stops=["zz?"]))
    first = model.reply(chat, "Hi")
    while not first.message.text:
        next(first)
    assert first.message.text == "z"  # the other two may yet begin the keyword

    list(model.reply(chat, "Sure?"))
    assert first.message.text == "zzz"
    assert "zzz" in model.engine.last_prompt
