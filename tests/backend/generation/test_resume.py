from dataclasses import replace

import pytest

from backend import Chat, PromptProgress, Settings, StopKeyword
from tests.support.errors import refused
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import CHATML, byte_tokenizer

QUESTION = "Name the capital of France, and say why it is famous."
SWITCHABLE = (
    CHATML + "{% if add_generation_prompt %}<think>{{ '</think>' if enable_thinking is false }}{% endif %}"
)


def resume(model, chat):
    """How many tokens had to be read."""
    return max((event.total for event in model.resume(chat) if isinstance(event, PromptProgress)), default=0)


@pytest.mark.parametrize(
    "ending", [{"stops": ["ari"]}, {"stops": [StopKeyword("PARIS", keep=True)]}, {"max_tokens": 7}]
)
@pytest.mark.parametrize("is_cached", [True, False])
def test_a_real_model_goes_on_as_if_it_had_not_stopped(smol, ending, is_cached):
    whole = answer(smol, QUESTION, temperature=0, max_tokens=40).text
    chat = Chat(settings=Settings(temperature=0, **ending))
    first_part = (message := answer(smol, QUESTION, chat)).text
    assert message.can_continue
    if not is_cached:
        answer(smol, "Hi", Chat(id=chat.id, settings=Settings(max_tokens=1)))  # in the same cache slot
    chat.settings = Settings(temperature=0, max_tokens=12)
    assert (resume(smol, chat) == 1) == is_cached
    assert chat.tree[1:] == [message]
    assert whole.startswith(message.text) and len(message.text) > len(first_part) + 20


def test_only_later_matches_count():
    model, chat = ScriptedModel("a PAUSE\n", "Seen: ", "b, pause.", " d"), Chat()
    chat.settings = Settings(stops=["pause", "use\nseen", "\nSeen:"])
    message = answer(model, chat=chat)
    for expected in ("a PAUSE", "a PAUSE\nSeen: b, ", "a PAUSE\nSeen: b, pause. d"):
        resume(model, chat)
        assert message.text == expected
    assert model.engine.last_prompt.endswith("assistant\na PAUSE\nSeen: b, pause.")
    assert not message.can_continue


def test_a_whole_word_sees_the_text_before_the_break():
    model = ScriptedModel("week", "end end")
    chat = Chat(settings=Settings(stops=[StopKeyword("end", whole_word=True)], max_tokens=4))
    message = answer(model, chat=chat)
    chat.settings = replace(chat.settings, max_tokens=None)
    resume(model, chat)
    assert message.text == "weekend "


def test_a_character_cut_in_two_is_completed():
    model, chat = ScriptedModel("🦊"), Chat(settings=Settings(max_tokens=2))
    message = answer(model, chat=chat)
    model.engine.scripts = [[model.engine.vocabulary.encode("🦊")[n] for n in (2, 3)]]
    resume(model, chat)
    assert message.text == "🦊"


@pytest.mark.parametrize("template", [CHATML, SWITCHABLE])
@pytest.mark.parametrize("restarted", [False, True])
def test_a_reply_cut_in_mid_thought_goes_on_thinking(template, restarted):
    opening, rest = "<think>" * (template == CHATML), " END</think>Hi END"
    model = ScriptedModel(f"{opening}hmm", rest, tokenizer=byte_tokenizer(template))
    chat = Chat(settings=Settings(max_tokens=3 + bool(opening)))
    message = answer(model, chat=chat)
    chat.settings = Settings(stops=["end"])
    resume(ScriptedModel(rest, tokenizer=byte_tokenizer(template)) if restarted else model, chat)
    assert (message.reasoning, message.text) == ("hmm END", "Hi ")


def test_the_reasoning_switch_reaches_a_template_that_has_one():
    model = ScriptedModel("Hi", tokenizer=byte_tokenizer(SWITCHABLE))
    assert (model.info.defaults.reasoning, ScriptedModel("").info.defaults.reasoning) == (True, None)
    assert (answer(model).reasoning, answer(model, reasoning=False).text) == ("Hi", "Hi")


def test_a_full_context_drops_old_turns_or_says_that_it_cannot():
    model, chat = ScriptedModel("x" * 30, "y" * 500, context=200), Chat()
    answer(model, "a" * 30, chat)
    message = answer(model, chat=chat)
    assert message.ending.reason == "context_full"
    before = len(message.text)
    resume(model, chat)
    assert message.ending.dropped_messages == 2 and len(message.text) > before + 60
    with refused("fills the context"):
        model.resume(chat)
    assert message.ending.reason == "context_full"


def test_there_must_be_a_reply():
    with refused("no reply to continue"):
        ScriptedModel("").resume(Chat())


@pytest.mark.parametrize(("rest", "expected"), [("er: leaked", "user: abc "), ("ual", "user: abc Usual")])
def test_a_keyword_cut_in_two_still_hits(rest, expected):
    model, chat = ScriptedModel("user: abc Us", rest), Chat(settings=Settings(max_tokens=12))
    message = answer(model, chat=chat)
    chat.settings = Settings(stops=["User:"])
    resume(model, chat)
    assert message.text == expected


def test_a_thought_that_had_closed_stays_closed_after_a_restart():
    chat = Chat(settings=Settings(max_tokens=6))
    message = answer(ScriptedModel("<think>abc</think>\n\nx"), chat=chat)
    resume(ScriptedModel("Yes"), chat)
    assert (message.reasoning, message.text) == ("abc", "Yes")
