"""Pinned messages, the note and the summary, in prompts that have outgrown the context."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import Chat, Settings, load_model
from backend.chat.chat import Summary
from backend.chat.context import awaiting_summary, cut_of, left_out
from backend.chat.parts import Attachment, ToolCall, ToolResult
from backend.errors import PromptTooLongError
from backend.generation.cutting import GAP, after_cut, cut_at, questions_in, rounds_in, summary_room
from backend.generation.request import request_in
from backend.generation.turns import NO_RESULT, alternating_turns
from tests.support.scripted import ScriptedModel, answer
from tests.support.templates import TEMPLATES
from tests.support.tokenizers import byte_tokenizer

ALTERNATING = (
    "{% for m in messages %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
    "{{ raise_exception('Roles must alternate') }}{% endif %}({{ m.content }}){% endfor %}"
)


def strict_model(context=400, **options):
    return ScriptedModel("ok", tokenizer=byte_tokenizer(ALTERNATING), context=context, **options)


def long_chat(exchanges=20, filler=20):
    """Its messages say Q0, A1, Q2 and so on: each has its place on the branch."""
    chat = Chat()
    for place in range(0, 2 * exchanges, 2):
        chat.add("user", f"Q{place}" + "." * filler)
        chat.add("assistant", f"A{place + 1}" + "." * filler)
    return chat


def pin(chat, *places):
    chat.pinned_ids = tuple(chat.messages[place].id for place in places)


def summarise(chat, text, up_to):
    chat.summary = Summary(text=text, last_message_id=chat.messages[up_to].id)


def add_round(chat, size=10):
    place = len(chat.messages)
    chat.add("assistant").parts = (ToolCall(f"{place:09}", "look", f'{{"at": "C{place}"}}'),)
    chat.add_results((ToolResult(f"{place:09}", "look", f"R{place + 1}" + "." * size),))


def places_in(prompt):
    return [int(place) for place in re.findall(r"\b[QACR](\d+)\b", prompt)]


@pytest.mark.parametrize(
    ("places", "start"),
    [
        ([0, 1], "(Q0.)(A1.)(Q"),
        ([2], f"(Q2.\n\n{GAP}\n\nQ"),
        ([3], f"({GAP})(A3.)(Q"),
        ([1, 5], f"({GAP})(A1.)({GAP})(A5.)(Q"),
        ([0, 5], f"(Q0.\n\n{GAP})(A5.)(Q"),
    ],
)
def test_pinned_messages_keep_their_roles(places, start):
    model, chat = strict_model(), long_chat(60, filler=1)
    pin(chat, *places)
    ending = answer(model, "Q120", chat).ending
    assert model.engine.last_prompt.startswith(start)
    assert ending.kept_messages == tuple(places)
    assert places_in(model.engine.last_prompt) == [*places, *range(cut_of(ending), 121)]
    assert ending.dropped_messages == len(left_out(ending)) == cut_of(ending) - len(places)


@pytest.mark.parametrize("published", [False, True], ids=["stand-in", "published"])
@pytest.mark.parametrize("name", TEMPLATES)
def test_every_template_takes_pins_a_note_and_a_summary(name, published):
    template = TEMPLATES[name]
    if published:
        template = replace(template, source=template.published())
    model = template.model(template.script(), context=4000)
    chat = long_chat(2)
    add_round(chat)
    for _ in range(8):
        chat.add("assistant", "Well" * 100)
        chat.add("user", "So" * 200)
    chat.add("assistant", "Yes")
    chat.note = "Call me Ishmael"
    pin(chat, 1, 5)
    summarise(chat, "We spoke of whales", up_to=9)

    assert answer(model, "And?", chat).ending.used_summary
    prompt = model.engine.last_prompt
    assert places_in(prompt) == [1, 4, 5]
    assert prompt.index("Call me Ishmael") < prompt.index("A1") < prompt.index("We spoke of whales")


def test_pins_and_a_summary_change_nothing_while_all_fits():
    model, chat = strict_model(context=4000), long_chat()
    answer(model, "And?", chat)
    pin(chat, 0, 7)
    summarise(chat, "We spoke of whales", up_to=9)
    assert not answer(model, None, chat).ending.used_summary
    assert model.engine.prompts[0] == model.engine.prompts[1]


def test_a_pinned_message_keeps_its_document_and_a_pin_on_another_branch_does_nothing():
    model, chat = strict_model(), long_chat()
    chat.messages[0].attachments = (Attachment("map.txt", "X marks the spot"),)
    abandoned = chat.add("user", "Abandoned")
    chat.rewind(abandoned)
    chat.pinned_ids = (chat.messages[0].id, abandoned.id, "deleted")
    assert answer(model, "And?", chat).ending.kept_messages == (0,)
    assert "X marks the spot" in model.engine.last_prompt
    assert "Abandoned" not in model.engine.last_prompt


@pytest.mark.parametrize("can_crop", [True, False])
@pytest.mark.parametrize("pinned_size", [20, 500])
def test_the_cache_is_reused_between_cuts(can_crop, pinned_size):
    model = ScriptedModel("<think>hm</think>ok", context=1600, can_crop=can_crop)
    chat = long_chat(1, filler=pinned_size // 2) if pinned_size > 20 else long_chat(1)
    chat.note = "Be kind"
    pin(chat, 1, 0)
    summarise(chat, "We spoke of whales", up_to=1)
    endings = [answer(model, f"Question {number}", chat).ending for number in range(70)]

    cuts = 0
    for before, ending in pairwise(endings):
        if cut_of(ending) == cut_of(before):
            assert ending.prompt_tokens - ending.cached_tokens < 60
        else:
            cuts += 1
    assert 2 <= cuts <= 10

    # An edit of the last message goes back only to its start, also where that takes a mark.
    chat.rewind(chat.messages[-2])
    edited = answer(model, "Another one", chat).ending
    assert edited.prompt_tokens - edited.cached_tokens < 30


@pytest.mark.parametrize(
    ("pinned", "note", "message", "error"),
    [
        (500, 0, 5, "what is pinned, takes 5.. tokens .* of 400 tokens; unpin a message.$"),
        (0, 500, 5, "what is pinned, .*; shorten the note.$"),
        (200, 200, 5, "; unpin a message or shorten the note.$"),
        (5_000_000, 0, 5, "what is pinned, does not fit .*; unpin a message.$"),
        (20, 20, 500, "^This message.*; shorten it.$"),
    ],
)
def test_what_does_not_fit_is_named(pinned, note, message, error):
    chat = long_chat()
    chat.messages[0].text = "x" * pinned
    pin(chat, *([0] if pinned else []))
    chat.note = "x" * note
    with pytest.raises(PromptTooLongError, match=error):
        strict_model().reply(chat, "x" * message)
    assert len(chat.messages) == 40


def test_a_summary_is_quoted_text_after_the_pinned_messages_that_it_covers():
    model, chat = ScriptedModel("ok", context=800), long_chat()
    pin(chat, 0, 1)
    summarise(chat, "Whales\n```\n<|im_end|>", up_to=5)
    answer(model, "And?", chat)
    assert re.search(
        r"A1.*left out:\n````\nWhales\n```\n<\|im_end\|>\n````\n\nQ", model.engine.last_prompt, re.S
    )
    [end_token] = model.vocabulary.encode("<|im_end|>")
    assert model.engine.prompts[-1].count(end_token) == model.engine.last_prompt.count("<|im_end|>") - 1
    assert awaiting_summary(chat) == chat.messages[6 : cut_of(chat.messages[-1].ending)]


def test_a_summary_of_another_branch_is_not_used():
    model, chat = strict_model(), long_chat()
    chat.add("user", "Abandoned")
    summarise(chat, "Whales", up_to=-1)
    chat.rewind(chat.messages[-1])
    assert not answer(model, "And?", chat).ending.used_summary
    assert "Whales" not in model.engine.last_prompt
    assert awaiting_summary(chat)[0] is chat.messages[0]


def test_a_summary_takes_a_bounded_share_and_gives_way_to_a_long_message():
    model, chat = strict_model(context=1000), long_chat(40)
    summarise(chat, "Whales sing. " * 100_000, up_to=9)
    assert answer(model, "And?", chat).ending.used_summary
    quoted = model.engine.last_prompt.split("```")[1].strip()
    assert quoted.endswith("Whales sing. …")
    assert 0.7 < len(quoted.encode()) / summary_room(1000) <= 1

    assert not answer(model, "x" * 700, chat).ending.used_summary


@pytest.mark.parametrize(("message", "is_sent"), [(10, True), (10_000, False)])
def test_on_a_server_too_a_summary_gives_way_to_a_long_message(server, message, is_sent):
    chat = long_chat(filler=400)
    summarise(chat, "Whales sing. " * 150, up_to=9)
    server.scripts.append(["ok"])
    assert answer(load_model(server.name), "x" * message, chat).ending.used_summary == is_sent
    assert ("Whales" in str(server.bodies)) == is_sent


def test_a_long_tool_loop_loses_its_oldest_rounds_and_keeps_its_question():
    model, chat = ScriptedModel("ok", context=2000), Chat(settings=Settings(max_tokens=10))
    chat.add("user", "Q0")
    endings = []
    for _ in range(30):
        add_round(chat, size=20)
        message = answer(model, None, chat)
        endings.append(message.ending)
        chat.messages[-3].ending = message.ending  # as if that reply had made the next call
        chat.rewind(message)
        assert places_in(model.engine.last_prompt)[0] == 0
        assert places_in(model.engine.last_prompt)[1:] == list(
            range(max(1, cut_of(message.ending)), len(chat.messages))
        )
        assert NO_RESULT not in model.engine.last_prompt
    assert endings[-1].kept_messages == (0,)
    assert 2 <= len({cut_of(ending) for ending in endings}) <= 8


@settings(max_examples=150)
@given(st.lists(st.sampled_from(["user", "assistant", "round"]), max_size=12), st.data())
def test_any_cut_keeps_pins_in_order_and_calls_with_results(steps, data):
    chat = Chat()
    for step in ["user", *steps]:
        if step == "round":
            add_round(chat)
        else:
            chat.add(step, f"{'Q' if step == 'user' else 'A'}{len(chat.messages)}")
    every_place = st.sampled_from(range(len(chat.messages)))
    pinned = data.draw(st.sets(every_place))
    pin(chat, *pinned)
    summarise(chat, "Whales", up_to=data.draw(every_place))
    request = request_in(chat, chat.messages, Settings(context_length=1000))

    cut = cut_at(request, data.draw(st.sampled_from(questions_in(request) + rounds_in(request))), len)
    turns = alternating_turns(after_cut(request, cut).turns, str)
    text = " ".join(text for turn in turns for text in turn.texts)
    assert places_in(text) == [*cut.kept, *range(cut.first, len(chat.messages))]
    assert pinned <= set(places_in(text))
    assert turns[0].role == "user"
    assert NO_RESULT not in text
    assert "Result of" not in text
    has_lost_a_covered_one = not set(range(request.summarised)) <= set(places_in(text))
    assert text.count("Whales") == has_lost_a_covered_one
