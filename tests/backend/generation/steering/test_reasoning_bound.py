"""A budget for reasoning, and Answer now."""

from dataclasses import replace

import pytest

from backend import Chat, Reasoning, Settings
from backend.generation.steering.reasoning_bound import CLOSING_SENTENCE
from tests.support.babbling import wishing
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import CHATML, SPECIAL, byte_tokenizer

LONG = "<think>|one| two| three| four|</think>|Late"


def closed_after(reasoning, then="Early"):
    return f"<think>|{reasoning}|\n\n{CLOSING_SENTENCE}\n|</think>|\n\n|{then}"


@pytest.mark.parametrize("more", [{}, {"avoid": ["never"], "avoid_in_reasoning": True}])
def test_the_reasoning_is_closed_after_the_budget(more):
    message = answer(wishing(LONG, closed_after("one| two")), thinking_budget=3, **more)
    assert (message.reasoning, message.text) == (f"one two\n\n{CLOSING_SENTENCE}\n", "Early")
    assert not message.ending.in_thought
    assert message.ending.reasoning_seconds > 0


def test_a_budget_that_is_not_reached_changes_nothing():
    message = answer(wishing(LONG), thinking_budget=6)
    assert (message.reasoning, message.text) == ("one two three four", "Late")


def test_a_budget_leaves_an_answer_alone():
    message = answer(wishing("No| thought| here"), thinking_budget=0)
    assert (message.reasoning, message.text, message.ending.reasoning_seconds) == (
        "",
        "No thought here",
        None,
    )


def test_answer_now():
    reply = wishing(LONG, closed_after("one")).reply(Chat(), "Hi")
    next(event for event in reply if isinstance(event, Reasoning))
    reply.answer_now()
    list(reply)
    assert (reply.message.reasoning, reply.message.text) == (f"one\n\n{CLOSING_SENTENCE}\n", "Early")


def test_the_start_follows_a_closed_reasoning():
    model = wishing(LONG, closed_after("one"), closed_after("one", then="Arr|!"))
    assert answer(model, thinking_budget=2, start_with="Arr").text == "Arr!"


def test_it_waits_for_the_end_of_a_character():
    message = answer(wishing("<think>|🦊|🦊"), thinking_budget=2)
    assert message.reasoning == f"🦊\n\n{CLOSING_SENTENCE}\n"


def test_a_continued_reply_has_only_the_rest_of_its_budget():
    model = wishing(LONG, closed_after("one| two"))
    chat = Chat(settings=Settings(thinking_budget=3, max_tokens=2))
    message = answer(model, chat=chat)
    chat.settings = replace(chat.settings, max_tokens=None)
    list(model.resume(chat))
    assert (message.reasoning, message.text) == (f"one two\n\n{CLOSING_SENTENCE}\n", "Early")


@pytest.mark.parametrize(
    ("markers", "opening", "closing"),
    [
        (["[THINK]", "[/THINK]"], "[THINK]", "[/THINK]"),
        (["<|channel>", "<channel|>"], "<|channel>thought\n", "\n<channel|>"),
        (
            ["<|channel|>", "<|message|>", "<|start|>", "<|end|>"],
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
        ),
    ],
)
def test_it_is_closed_in_the_models_own_grammar(markers, opening, closing):
    template = (
        CHATML.replace("assistant\n{%", "assistant\n" + opening + "{%") + "{# " + "".join(markers) + " #}"
    )
    model = ScriptedModel("x" * 9, tokenizer=byte_tokenizer(template, special=SPECIAL[:4] + markers))
    message = answer(model, thinking_budget=2)

    assert f"{opening}xx\n\n{CLOSING_SENTENCE}{closing}x" in model.engine.cached_text
    assert set(message.text) == {"x"}
    assert model.vocabulary.control_tokens(markers[1:2]) <= set(
        model.engine.tokens[message.ending.prompt_tokens :]
    )
