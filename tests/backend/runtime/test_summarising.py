import re
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import CaesuraError, Chat, Finished, FinishReason, Settings, load_model
from backend.chat.chat import Summary
from backend.chat.context import awaiting_summary
from backend.chat.parts import Attachment, Image, ToolCall
from backend.chat.tools import Tool
from backend.generation.cutting import summary_room
from backend.generation.shortening import start_within
from backend.runtime.summarising import SummaryWriter
from tests.support.errors import refused
from tests.support.scripted import ScriptedModel, answer
from tests.support.servers import SILENCE
from tests.support.templates import TEMPLATES


def chat_that_lost(count, size=20, **settings):
    chat = Chat(settings=Settings(**settings))
    for place in range(count + 2):
        chat.add("assistant" if place % 2 else "user", f"M{place} " + "blah " * (size // 5))
    chat.messages[-1].ending = Finished(reason=FinishReason.END_OF_TURN, dropped_messages=count)
    return chat


def written(model, chat, **options):
    writer = SummaryWriter(model, chat, **options)
    progress = list(writer)
    assert (progress[-1].text, progress[-1].share) == (writer.summary.text, 1)
    assert [step.share for step in progress] == sorted(step.share for step in progress)
    return writer.summary


def places_asked(model):
    prompts = "".join(map(model.vocabulary.decode, model.engine.prompts))
    return [int(place) for place in re.findall(r"M(\d+)", prompts)]


def test_it_streams_changes_nothing_and_ignores_the_chats_settings():
    model = ScriptedModel("They spoke of whales.")
    chat = chat_that_lost(
        4,
        stops=["spoke"],
        avoid=["whales"],
        json_schema={"type": "integer"},
        max_tokens=2,
        system_prompt="Arr",
    )
    chat.tools = (Tool("harpoon"),)
    before = deepcopy(chat)

    writer = SummaryWriter(model, chat)
    assert "They sp" in [progress.text for progress in writer]
    assert writer.summary == Summary(text="They spoke of whales.", last_message_id=chat.messages[3].id)
    assert places_asked(model) == [0, 1, 2, 3]
    assert not re.search("Arr|harpoon", model.engine.last_prompt)
    assert chat == before


@pytest.mark.parametrize("name", ["qwen3.5", "ministral-3"])
def test_a_model_that_reasons_does_not_spend_its_time_on_that(name):
    template = TEMPLATES[name]
    model = template.model(
        "[THINK]They spoke of whales." if name == "ministral-3" else "They spoke of whales."
    )
    assert written(model, chat_that_lost(2)).text.endswith("whales.")
    assert model.engine.last_prompt.endswith(template.when_off)


def test_it_adds_to_the_users_own_wording_unless_it_starts_afresh():
    chat = chat_that_lost(6)
    chat.summary = Summary(text="As I put it.", last_message_id=chat.messages[3].id)
    model = ScriptedModel("More.")
    assert written(model, chat, afresh=True).text == "More."
    assert places_asked(model) == list(range(6))

    model = ScriptedModel("More.")
    chat.summary = written(model, chat)
    assert chat.summary.text == "As I put it.\n\nMore."
    assert places_asked(model) == [4, 5]
    assert not awaiting_summary(chat)


@pytest.mark.parametrize("size", [100, 1500], ids=["many messages", "messages over the context"])
def test_more_than_the_context_goes_in_pieces_and_the_result_fits_its_room(size):
    count = 3000 // size
    model = ScriptedModel("On and on it goes. " * 50, context=1000)
    summary = written(model, chat_that_lost(count, size))
    assert places_asked(model) == list(range(count))
    assert summary.text.endswith("goes.")
    assert len(summary.text) <= summary_room(1000)


def test_condensing_never_costs_the_newest_part():
    chat = chat_that_lost(4)
    chat.summary = Summary(text="Old news. " * 100, last_message_id=chat.messages[1].id)
    summary = written(ScriptedModel("The latest.", "Old news. " * 100, context=1000), chat)
    assert summary.text.endswith("Old news.\n\nThe latest.")
    assert len(summary.text) <= summary_room(1000)


def test_of_files_pictures_and_calls_it_gets_the_name_and_the_beginning():
    model, chat = ScriptedModel("Ok."), chat_that_lost(2)
    chat.messages[0].parts += (Attachment("log.txt", "Start " + "x" * 5_000_000), Image("sea.png", "", b""))
    chat.messages[1].parts += (ToolCall("1", "look", '{"at": "sea"}'),)
    written(model, chat)
    assert re.search(r'log.txt: Start x.*sea.png.*look: \{"at"', model.engine.last_prompt, re.S)
    assert len(model.engine.prompts) == 1


def test_the_chat_keeps_its_cache():
    model, chat = ScriptedModel("Ok.", context=1000), chat_that_lost(40)
    answer(model, "And?", chat)
    written(model, chat)
    assert model.engine.saves == 1  # the summary's own caches took no slot
    ending = answer(model, "So?", chat).ending
    assert ending.prompt_tokens - ending.cached_tokens < 30
    assert model.engine.saves == 1


@pytest.mark.parametrize("steps_before", [0, 5])
@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_stopping_gives_no_summary_and_frees_the_engine(stop, steps_before):
    model = ScriptedModel("They spoke of whales.")
    writer = SummaryWriter(model, chat_that_lost(4))
    for _ in range(steps_before):
        next(iter(writer))
    getattr(writer, stop)()
    assert len(list(writer)) <= 2
    assert writer.summary is None
    assert model.scheduler.callers == 0


@pytest.mark.parametrize(
    ("script", "lost", "context", "error"),
    [
        ("Ok.", 0, 1000, "needs no summary"),
        (" ", 2, 1000, "wrote no summary"),
        (["They", RuntimeError("Boom")], 2, 1000, "Boom"),
        ("Ok.", 2, 100, "too short for writing a summary"),
    ],
)
def test_failures_are_named(script, lost, context, error):
    with refused(error):
        written(ScriptedModel(script, context=context), chat_that_lost(lost))


def test_a_server_gets_smaller_pieces_if_it_refuses_one(server):
    too_long = (400, {"error": {"message": "Too long", "code": "context_length_exceeded"}})
    server.scripts += [too_long, ["One."], ["Two."]]
    assert written(load_model(server.name), chat_that_lost(8, size=200, stops=["One"])).text == "One.\n\nTwo."
    accepted = "".join(body["messages"][0]["content"] for body in server.bodies[1:])
    assert re.findall(r"M(\d+)", accepted) == list("01234567")


def test_cancelling_hangs_up_on_a_server_and_its_failure_is_raised(server):
    server.scripts += [["They", SILENCE], 401]
    model = load_model(server.name)
    writer = SummaryWriter(model, chat_that_lost(2))
    for _ in writer:
        writer.cancel()
    assert server.hung_up.wait(10)
    assert writer.summary is None
    with pytest.raises(CaesuraError):
        written(model, chat_that_lost(2))


def test_a_real_model_writes_one_that_then_enters_the_prompt(smol):
    chat = Chat(settings=Settings(context_length=300, max_tokens=4, temperature=0))
    for city in ("Oslo", "Lima", "Cairo", "Perth", "Quito", "Hanoi", "Sofia", "Dakar"):
        chat.add("user", f"I am going to {city} next. Is that a good idea?")
        chat.add("assistant", f"Yes, {city} is well worth a visit.")
    answer(smol, "Thanks", chat)
    chat.summary = written(smol, chat)
    ending = answer(smol, "Where do I go first?", chat).ending
    assert ending.used_summary
    assert chat.summary.text in smol.prompt_of(chat)[0]


@given(st.text("ab .\n終", max_size=200), st.integers(0, 200))
def test_a_start_has_at_most_so_many_tokens_and_not_many_fewer(text, tokens):
    start = start_within(text, tokens, len)
    assert text.startswith(start)
    assert min(len(text), tokens) * 3 // 4 <= len(start) <= tokens
