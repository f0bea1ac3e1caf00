"""The user gives the answer's first words."""

import pytest

from backend import CaesuraError, Chat, Settings, Text
from tests.support.babbling import wishing
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import CHATML, sentencepiece_tokenizer


def written_tokens(model):
    """The texts of the reply's tokens, as the cache has them."""
    vocabulary = model.vocabulary
    tokens = model.engine.tokens
    reply = tokens[len(tokens) - tokens[::-1].index(model.engine.header[0]) - 1 + len(model.engine.header) :]
    return [vocabulary.decode([token]) for token in reply]


@pytest.mark.parametrize("start", ["It is", "It is ", "It is P", "It is Pa", "It is Par", "It is Paris"])
def test_the_join_is_in_the_models_own_tokens(start):
    model = wishing("Well", "It| is| Paris|.", "Never| Pa|r")
    assert answer(model, start_with=start).text == "It is Paris."
    assert written_tokens(model) == ["It", " is", " Paris", "."]


def test_a_whole_word_is_not_lengthened_for_a_slight_preference():
    assert answer(wishing("Note| this", "No|,| never"), start_with="No").text == "No, never"


def test_it_starts_the_answer_after_the_reasoning():
    model = wishing("<think>|Hm|</think>|\n\n|Well", "<think>|Hm|</think>|\n\n|Arr|,| matey")
    message = answer(model, start_with="Arr")
    assert (message.reasoning, message.text) == ("Hm", "Arr, matey")


def test_a_marker_that_shares_a_token_with_the_answer_is_kept():
    model = wishing("<th|inking>|Hm|</th|inking>Well", "<th|inking>|Hm|</th|inking>|Arr|!")
    message = answer(model, start_with="Arr")
    assert (message.reasoning, message.text) == ("Hm", "Arr!")


@pytest.mark.parametrize("first", ["", "<|b>", "🦊"])
def test_whatever_the_model_would_have_begun_with_is_dropped(first):
    assert answer(wishing(first, "Arr|!"), start_with="Arr").text == "Arr!"


@pytest.mark.parametrize("start", ["<think>", "<|im_end|>", "  two spaces", "\n", "狐🦊"])
def test_it_stays_text(start):
    model = wishing("Well")
    message = answer(model, start_with=start)
    assert message.text.startswith(start) and not message.reasoning
    assert not set(model.engine.tokens[message.ending.prompt_tokens :]) & set(model.vocabulary.control)


def test_a_stop_keyword_does_not_hit_in_it():
    model = wishing("Well", "```|\n|x| =| 1|\n|```|\n|More")
    assert answer(model, start_with="```\n", stops=["```"]).text == "```\nx = 1\n"


def test_an_avoided_phrase_may_be_in_it_but_is_not_completed():
    model = wishing("Well", "I| am| sorry", "I| am| glad")
    assert answer(model, start_with="I am", avoid=["I am sorry", "I a"]).text == "I am glad"


def test_it_is_whole_even_beyond_the_limit_and_continue_does_not_repeat_it():
    model = wishing("Well", "It| is| in| Paris|.")
    chat = Chat(settings=Settings(start_with="It is in Par", max_tokens=2))
    message = answer(model, chat=chat)
    assert (message.text, message.ending.reason) == ("It is in Par", "length")

    list(model.resume(chat))
    assert message.text.count("It is") == 1
    assert model.engine.cached_text.endswith(message.text)


def test_it_comes_as_the_first_text_event():
    reply = wishing("Well", "Arr|!").reply(Chat(settings=Settings(start_with="Arr")), "Hi")
    assert [event.text for event in reply if isinstance(event, Text)] == ["Arr", "!"]


def test_sentencepiece_gets_no_space_before_it():
    model = ScriptedModel(["red", " fox"], tokenizer=sentencepiece_tokenizer(CHATML))
    message = answer(model, raw=True, text="A ", start_with="«quick»")
    assert message.text.startswith("«quick»")
    assert "A «quick»" in model.engine.cached_text


def test_a_start_that_is_too_long_is_refused():
    with pytest.raises(CaesuraError, match="10,000 characters"):
        Settings(start_with="x" * 10_001)


@pytest.mark.parametrize("start", ["The capital of France is ", "The capital of France is Par"])
def test_a_real_model_goes_on_from_the_middle_of_a_token(smol, start):
    message = answer(smol, "What is the capital of France?", start_with=start, temperature=0, max_tokens=8)
    assert message.text.startswith("The capital of France is Paris")
