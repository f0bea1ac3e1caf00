"""Avoided phrases, case by case."""

import pytest

from backend import Chat, Settings, StopKeyword, Text
from backend.chat.endings import describe_ending
from backend.chat.events import Detour
from backend.generation.steering.avoider import SPARE_TOKENS
from tests.support.babbling import wishing
from tests.support.scripted import answer


def words(text):
    return text.replace(" ", "| ")


def test_the_first_token_of_the_phrase_is_banned_and_only_at_its_place():
    model = wishing("A| rich| tap|estry| on| tap", "A| rich| tap|istry", "A| rich| mix| on| tap")
    message = answer(model, avoid=["tapestry"])
    assert message.text == "A rich mix on tap"
    assert message.ending.avoided == 1
    assert message.ending.detours == (Detour(position=6, phrase="tapestry", matched="tapestry"),)


def test_a_word_that_only_begins_alike_stays_usable():
    assert answer(wishing("On| tap|estry", "On| tape"), avoid=["tapestry"]).text == "On tape"


def test_it_goes_further_back_where_every_likely_word_is_listed():
    verbs = ["sparkled", "gleamed", "shone", "twinkled"]
    model = wishing(
        *(words(f"Then her green eyes {verb} again") for verb in verbs), words("Then her gaze fell")
    )
    message = answer(model, avoid=verbs)
    assert (message.text, message.ending.reason) == ("Then her gaze fell", "end_of_turn")
    assert [(detour.position, detour.phrase) for detour in message.ending.detours] == [
        (8, verb) for verb in verbs
    ]


def test_no_spelling_of_a_refusal_gets_through():
    cases = ["I cannot", "i cannot", "I CANNOT", "I Cannot", "Ｉ ｃａｎｎｏｔ"]
    spellings = [f"{text[:cut]}|{text[cut:]}| help" for text in cases for cut in (1, 2, 4, 7)]
    assert answer(wishing(*spellings, "Sure"), avoid=["I cannot"]).text == "Sure"


def test_of_two_overlapping_phrases_it_goes_back_to_the_earlier_start():
    model = wishing(words("It is a testament to the age"), words("It is a sign"), words("It is old"))
    assert answer(model, avoid=["testament", "a testament to the"]).text == "It is old"
    assert answer(model, avoid=["testament", "a testament to our"]).text == "It is a sign"


def test_a_phrase_in_single_bytes_is_banned_from_its_first_byte():
    assert answer(wishing("So|—|yes", "So|,| yes"), avoid=["—"]).text == "So, yes"


def test_a_newline_keyword_beside_a_listed_asterisk():
    model = wishing("Hi| *|waves|*| there|\n*|more", "Hi| there|\n*|more", "Hi| there|\n|more")
    chat = Chat(settings=Settings(avoid=["*"], stops=["\n"]))
    message = answer(model, chat=chat)
    assert (message.text, message.ending.reason) == ("Hi there", "keyword")

    list(model.resume(chat))
    assert (message.text, message.ending.avoided) == ("Hi there\nmore", 1)


@pytest.mark.parametrize("keyword", ["Paris", "is Paris"])
def test_continue_goes_round_a_phrase_at_which_a_keyword_stopped(keyword):
    model = wishing("It| is| Paris|.", "It| is| a| city|.")
    chat = Chat(settings=Settings(avoid=["paris"], stops=[keyword]))
    message = answer(model, chat=chat)
    assert message.ending.reason == "keyword"

    message.text = message.text.rstrip()  # this model has no wish that goes on from a space alone
    list(model.resume(chat))
    assert message.text == "It is a city."


def test_a_stop_keyword_cannot_cut_a_word_down_to_a_phrase():
    model = wishing("The| cat|alog| ends", "The| list| ends")
    assert answer(model, avoid=[StopKeyword("cat", whole_word=True)], stops=["alog"]).text == "The list ends"


def test_the_last_token_within_the_limit_cannot_complete_a_phrase():
    message = answer(
        wishing(words("One two bad four"), words("One two three four")), avoid=["bad"], max_tokens=3
    )
    assert (message.text, message.ending.reason) == ("One two three", "length")


def test_with_no_way_round_it_ends_before_the_phrase_and_says_so():
    message = answer(wishing("It| is| Pa|ris|."), avoid=["paris"])
    assert (message.text, message.ending.reason) == ("It is", "no_way_round")
    assert describe_ending(message.ending) == "Found no way round “Paris”"
    assert message.can_continue


def test_an_empty_answer_is_no_way_round():
    assert answer(wishing("Sorry", "", "Well"), avoid=["sorry"]).text == "Well"


def test_a_phrase_that_is_switched_off_holds_nothing_back():
    model = wishing(words("a bad b"))
    reply = model.reply(Chat(settings=Settings(avoid=[StopKeyword("bad", enabled=False)])), "Hi")
    assert [event.text for event in reply if isinstance(event, Text)] == ["a", " bad", " b"]


def test_text_is_shown_a_few_tokens_late_and_a_cancel_gives_those_too():
    model = wishing(words(" ".join(f"w{number}" for number in range(30))))
    reply = model.reply(Chat(settings=Settings(avoid=["never"])), "Hi")
    next(event for event in reply if isinstance(event, Text))
    reply.close()
    assert len(reply.message.text.split()) == SPARE_TOKENS + 1


def test_a_stop_keyword_added_meanwhile_applies_to_held_tokens():
    model = wishing(words(" ".join(f"w{number}" for number in range(30))))
    chat = Chat(settings=Settings(avoid=["never"]))
    reply = model.reply(chat, "Hi")
    next(event for event in reply if isinstance(event, Text))
    reply.set_stops(["w3"])
    list(reply)
    assert reply.message.text == "w0 w1 w2 "

    list(model.resume(chat))
    assert reply.message.text.split() == [f"w{number}" for number in range(30)]


def test_a_pattern_that_is_too_slow_ends_the_reply_with_what_is_known_to_be_clean():
    model = wishing("Fine| " + "|a" * 60 + "|!")
    message = answer(model, avoid=[StopKeyword(r"(a|aa)+(?<!x)\1\d", regex=True)])
    assert "too slow" in message.ending.error
    assert message.text.startswith("Fine a")


@pytest.mark.parametrize("can_crop", [True, False])
def test_a_rewind_late_in_a_reply_reads_little_again(can_crop):
    start = " ".join(f"w{number}" for number in range(120))
    model = wishing(words(f"{start} bad end"), words(f"{start} good end"), can_crop=can_crop)
    message = answer(model, avoid=["bad"])
    assert message.text.endswith("w119 good end")

    read_again = model.engine.tokens_read - message.ending.prompt_tokens - message.ending.reply_tokens
    assert read_again <= (1 if can_crop else 24)
    assert len([mark for mark in model.engine.marks if mark > message.ending.prompt_tokens]) <= 1


@pytest.mark.parametrize("temperature", [0, 0.8])
def test_a_real_model_says_it_another_way(smol, temperature):
    question = "What is the capital of France? Tell me about it."
    values = {"temperature": temperature, "seed": 1, "max_tokens": 30}
    # Which words a sampled reply has depends on the processor's rounding.
    phrase = " ".join(answer(smol, question, **values).text.split()[1:3]).upper()

    message = answer(smol, question, avoid=[phrase], **values)
    assert phrase not in message.text.upper()
    assert "France" in message.text if temperature == 0 else message.text.strip()
    assert message.ending.reason in ("length", "end_of_turn")
    assert message.ending.avoided
    assert answer(smol, question, avoid=[phrase], **values).text == message.text
