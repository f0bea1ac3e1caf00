"""The requests of other programs: their place in the line, their caches, and their lanes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from backend import Chat, Settings, Text
from backend.generation.request import Request, Turn
from backend.runtime import cache_slots
from backend.runtime.cache_slots import MOST_GUEST_SLOTS
from backend.runtime.scheduler import MOST_LANES
from tests.support.callers import queued, text_of
from tests.support.scripted import ScriptedModel, answer

GREEDY = Settings(temperature=0, max_tokens=12)
QUESTIONS = ["Name a fruit.", "Count to ten.", "What is a verb?", "Say hello in French."]


@pytest.fixture
def pool():
    with ThreadPoolExecutor(MOST_LANES + 2) as running:
        yield running


@pytest.fixture(params=["one engine", "lanes"])
def model(request):
    if request.param == "one engine":
        return ScriptedModel("Yes.")
    smol = request.getfixturevalue("smol")
    smol.scheduler._slots.clear()
    return smol


def visit(model, *texts, settings=GREEDY):
    turns = tuple(Turn("assistant" if place % 2 else "user", text) for place, text in enumerate(texts))
    return model.generate(Request(turns=turns, settings=settings, is_guest=True))


def ending_of(generation):
    return list(generation)[-1]


def writing(generation):
    while not isinstance(next(generation), Text):
        pass
    return generation


def test_the_users_own_message_goes_before_guests_that_wait(pool):
    model = ScriptedModel("first", "second", "third", "fourth")
    first = visit(model, "Hi")
    next(first)
    guests = [queued(pool, model, visit(model, text)) for text in "ab"]
    own = queued(pool, model, model.reply(Chat(), "Hi"))
    assert text_of(first) == "first"
    assert [text_of(events.result(60)) for events in (own, *guests)] == ["second", "third", "fourth"]


@pytest.mark.parametrize("system_prompt", ["", "Be brief. " * 30], ids=["bare", "same long system prompt"])
def test_guests_that_take_turns_do_not_read_their_prompts_again(model, system_prompt):
    settings = replace(GREEDY, system_prompt=system_prompt)
    conversations = [[question] for question in QUESTIONS[:3]]
    earlier_prompts = [0] * len(conversations)
    for _ in range(3):
        for caller, texts in enumerate(conversations):
            events = list(visit(model, *texts, settings=settings))
            assert events[-1].cached_tokens >= earlier_prompts[caller]
            earlier_prompts[caller] = events[-1].prompt_tokens
            texts += [text_of(events), "Go on."]


def test_a_guest_that_edits_its_last_message_keeps_the_rest(model):
    start = ["Remember this list: " + "apples, pears, " * 10, "I will."]
    first = ending_of(visit(model, *start, "One?"))
    list(visit(model, "Something else."))
    assert ending_of(visit(model, *start, "Two?")).cached_tokens > 0.7 * first.prompt_tokens


def test_many_guests_push_out_only_other_guests(model):
    chat = Chat(settings=GREEDY)
    answer(model, "Hi", chat)
    answer(model, "Ho", Chat(settings=GREEDY))
    for number in range(MOST_GUEST_SLOTS + 2):
        list(visit(model, f"Say {number}.", settings=replace(GREEDY, max_tokens=1)))

    ending = answer(model, None, chat).ending
    assert ending.cached_tokens == ending.prompt_tokens - 1
    assert sum(slot.request.is_guest for slot in model.scheduler._slots._slots) == MOST_GUEST_SLOTS


def test_the_latest_guest_keeps_its_cache_however_small_the_budget(model, monkeypatch):
    monkeypatch.setattr(cache_slots, "MOST_BYTES", 0)
    list(visit(model, "First."))
    list(visit(model, "Second."))
    second = ending_of(visit(model, "Second."))
    first = ending_of(visit(model, "First."))
    assert second.cached_tokens == second.prompt_tokens - 1
    assert first.cached_tokens < first.prompt_tokens - 1


def test_guests_together_get_the_replies_that_they_get_alone(smol, pool):
    seeded = replace(GREEDY, temperature=1, seed=3, reduce_repetition=True)
    asked = [(question, settings) for question in QUESTIONS for settings in (GREEDY, seeded)]
    alone = [text_of(visit(smol, question, settings=settings)) for question, settings in asked]
    smol.scheduler._slots.clear()

    sharers = []

    def watched(generation):
        return text_of(sharers.append(smol.scheduler.engine.sharers) or event for event in generation)

    generations = [visit(smol, question, settings=settings) for question, settings in asked]
    assert list(pool.map(watched, generations)) == alone
    assert max(sharers) > 1


def test_a_guest_takes_the_beginning_of_one_that_is_still_being_answered(smol):
    smol.scheduler._slots.clear()
    first = writing(visit(smol, "Name a colour."))
    ending = ending_of(visit(smol, "Name a colour."))
    first.close()
    assert ending.cached_tokens == ending.prompt_tokens - 1


def test_with_every_lane_taken_a_guest_waits_and_the_user_does_not(smol, pool):
    paused = [writing(visit(smol, "Count to ten.")) for _ in range(MOST_LANES)]
    waiting = queued(pool, smol, visit(smol, "Hi"))
    assert answer(smol, max_tokens=3).text
    assert not waiting.done()

    paused.pop().close()
    assert text_of(waiting.result(60))
    for generation in paused:
        generation.close()
    assert smol.scheduler.callers == 0


def test_without_memory_for_another_cache_guests_take_turns(smol, pool, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=1000 * smol.scheduler.engine.bytes_per_token)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    first = writing(visit(smol, "Count to ten."))
    waiting = queued(pool, smol, visit(smol, "Hi"))
    assert smol.scheduler._for_lanes._waiting
    first.close()
    assert text_of(waiting.result(60))


def test_a_short_prompt_does_not_wait_for_a_long_one_to_be_read(smol, pool):
    reading = visit(smol, "One more word. " * 100)
    next(reading)
    assert text_of(visit(smol, "Hi"))
    also_long = visit(smol, "Yet another word. " * 100)
    events = queued(pool, smol, also_long)
    assert smol.scheduler._for_lanes._waiting
    also_long.cancel()
    reading.close()
    assert events.result(60)[-1].reason == "cancelled"
