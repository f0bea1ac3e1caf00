"""An answer that is held to a JSON schema."""

import json
import pickle
from dataclasses import asdict, replace

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import CaesuraError, Chat, Settings, StopKeyword
from backend.chat.json_schema import parse_schema
from backend.generation.steering.escapes import Unescaper
from backend.generation.steering.shape import grammar_of
from benchmarks.steering.schemas import BOOLEAN, REQUESTS, SHORT_TEXT, array, record
from tests.support.babbling import ENGINES, babbler, wishing
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import sentencepiece_tokenizer

NAMED = record(name=SHORT_TEXT)
ADA = '{"|name|":| "|Ada|"}'


def check(message, schema):
    assert message.ending.reason == "end_of_turn", message.ending
    jsonschema.validate(
        json.loads(message.text), schema, format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER
    )


@settings(max_examples=60)
@given(st.sampled_from(list(REQUESTS.values())), st.integers(0, 1000), st.sampled_from(ENGINES))
def test_what_a_babbling_model_ends_is_valid(schema, seed, engine_class):
    message = answer(babbler(engine_class), json_schema=schema, temperature=10, seed=seed, max_tokens=80)
    if message.ending.reason != "length":
        check(message, schema)


@pytest.mark.parametrize("request_text", [list(REQUESTS)[index] for index in (8, 13, 19, 23, 45, 48)])
def test_a_real_model(smol, request_text):
    schema = REQUESTS[request_text]
    check(answer(smol, request_text, json_schema=schema, temperature=0, max_tokens=120), schema)


def test_white_space_cannot_go_on_for_ever():
    message = answer(wishing("[" + "| " * 60, "[" + "|\n" * 60, "[| |]"), json_schema={}, max_tokens=50)
    assert message.text == "[ ]"


@pytest.mark.parametrize("can_crop", [True, False])
@settings(max_examples=15)
@given(st.sampled_from(list(REQUESTS.values())), st.integers(0, 1000), st.sampled_from(ENGINES))
def test_skipping_the_steps_of_forced_tokens_changes_no_reply(can_crop, schema, seed, engine_class):
    values = {"json_schema": schema, "temperature": 10, "seed": seed, "max_tokens": 40}
    step_by_step = answer(babbler(), avoid=["not in any reply"], **values)
    assert answer(babbler(engine_class, can_crop), **values).text == step_by_step.text


def test_forced_tokens_take_no_step_of_their_own(monkeypatch):
    model = wishing("Well")
    steps = []
    extend = model.engine.extend
    monkeypatch.setattr(model.engine, "extend", lambda tokens: steps.append(tokens) or extend(tokens))

    assert answer(model, json_schema={"const": "a long and fixed text"}).text == '"a long and fixed text"'
    assert len(steps) <= 4


def test_the_reasoning_is_free():
    model = wishing("<think>|Not| JSON|</think>|\n|Well", f"<think>|Not| JSON|</think>|\n|{ADA}")
    message = answer(model, json_schema=NAMED)
    assert (message.reasoning, message.text) == ("Not JSON", '{"name": "Ada"}')


def test_any_json_is_an_object_or_an_array():
    assert answer(wishing("Well", '"|Well|"', "1", "[|1|]"), json_schema={}).text == "[1]"


def test_neither_an_end_token_nor_a_stop_token_ends_it_early():
    model = wishing("", '{"|name|":| "', ADA, ADA.replace("Ada", "Bo"))
    message = answer(model, json_schema=NAMED, stop_tokens=model.vocabulary.encode("Ada"))
    assert message.text == '{"name": "Bo"}'


def test_an_avoided_phrase_is_steered_round_within_the_schema():
    model = wishing(ADA, '{"|name|":| 7|}', ADA.replace("Ada", "Bo"))
    assert answer(model, json_schema=NAMED, avoid=["ada"]).text == '{"name": "Bo"}'


def test_a_phrase_that_the_schema_demands_has_no_way_round():
    message = answer(wishing(ADA), json_schema=NAMED, avoid=["name"])
    assert (message.text, message.ending.reason) == ('{"', "no_way_round")


def test_white_space_is_no_way_round_a_demanded_key():
    model = wishing(ADA, *("{|" + space + '|"|name' for space in (" ", "\n", "\n  ", "\n\t")))
    message = answer(model, json_schema=NAMED, avoid=["name"])
    assert (message.ending.reason, message.ending.avoided) == ("no_way_round", 1)


@pytest.mark.parametrize(
    ("written", "phrase"),
    [(r"\n|I| hope", "I hope"), (r'\n|say| \|"no\"', 'say "no"'), (r"\n|a|\|tb", "a\tb")],
)
def test_a_phrase_is_found_through_escapes(written, phrase):
    model = wishing(f'["|Hi|{written}|"]', r'["|Hi|\n|Bye|"]')
    message = answer(model, json_schema={}, avoid=[StopKeyword(phrase, whole_word=True)])
    assert json.loads(message.text) == ["Hi\nBye"]
    assert message.ending.detours[0].position == len(r'["Hi\n')


@given(st.text('a"\\\n\x01né/'), st.integers(1, 4))
def test_escapes_are_undone_however_the_text_is_cut(text, size):
    written = json.dumps(text)[1:-1]
    unescaper = Unescaper()
    assert "".join(unescaper.feed(written[at : at + size]) for at in range(0, len(written), size)) == text
    for position in range(len(text) + 1):
        assert unescaper.as_written(position) == len(json.dumps(text[:position])) - 2


def test_properties_without_a_type_mean_an_object():
    schema = {"properties": {"name": SHORT_TEXT}}
    assert answer(wishing('"|Well|"', ADA), json_schema=schema).text == '{"name": "Ada"}'


def test_a_model_that_ends_its_turn_in_the_reasoning_is_brought_to_its_answer():
    message = answer(wishing("<think>|a| b"), json_schema={"const": 7})
    assert (message.reasoning[:3], message.text) == ("a b", "7")


def test_half_a_marker_does_not_become_the_answer():
    assert answer(wishing("<|b|>"), json_schema={}, max_tokens=1).text == ""


@pytest.mark.parametrize("tokens", range(1, 9))
def test_continue_in_the_middle_of_a_character(tokens):
    model = wishing('"|狐|🦊|"')
    chat = Chat(settings=Settings(json_schema={"const": "狐🦊"}, max_tokens=tokens))
    message = answer(model, chat=chat)
    chat.settings = replace(chat.settings, max_tokens=None)
    list(model.resume(chat))
    assert message.text == '"狐🦊"'


def test_a_schema_that_nothing_meets_ends_in_a_plain_error():
    assert "can be met" in answer(wishing("Well"), json_schema={"$ref": "#"}).ending.error


def test_a_stop_keyword_still_ends_it():
    message = answer(wishing(ADA), json_schema=NAMED, stops=["ada"])
    assert (message.text, message.ending.reason) == ('{"name": "', "keyword")


@pytest.mark.parametrize("length", range(1, len('{"name": "Ada"}') + 1))
def test_a_start_is_the_start_of_the_json(length):
    start = '{"name": "Ada"}'[:length]
    message = answer(wishing("Well", ADA), json_schema=NAMED, start_with=start)
    assert message.text == '{"name": "Ada"}'


def test_a_start_that_cannot_fit_is_refused_and_the_chat_stays_as_it_was():
    chat = Chat(settings=Settings(json_schema=NAMED, start_with="Sure"))
    with pytest.raises(CaesuraError, match="change the start or the schema"):
        wishing(ADA).reply(chat, "Hi")
    assert not chat.messages


@pytest.mark.parametrize("tokens", [1, 2, 5])
def test_continue_keeps_to_the_schema(tokens):
    model = wishing("Well", '{"|other', '{"|name|":| 7', '{"|name|":| "|Ada|",', ADA)
    chat = Chat(settings=Settings(json_schema=NAMED, max_tokens=tokens))
    message = answer(model, chat=chat)
    chat.settings = replace(chat.settings, max_tokens=None)
    list(model.resume(chat))
    assert message.text == '{"name": "Ada"}'


def test_prose_cannot_be_continued_under_a_schema():
    model = wishing("Well| then")
    chat = Chat(settings=Settings(max_tokens=1))
    answer(model, chat=chat)
    chat.settings = Settings(json_schema=NAMED)
    with pytest.raises(CaesuraError, match="answer so far does not fit"):
        model.resume(chat)


def test_sentencepiece():
    schema = array(BOOLEAN, 1, 1)
    model = ScriptedModel("red fox", tokenizer=sentencepiece_tokenizer())
    check(answer(model, json_schema=schema, start_with="[", temperature=1, seed=0), schema)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "object",}', "line 1, column"),
        ("[]", "must be an object"),
        ('{"type": "text"}', "text"),
        ('{"type": "array", "uniqueItems": true}', "uniqueItems"),
        ('{"type": "null", "not": {}, "x-guidance": {"lenient": true}}', '"not"'),
        ('{"type": "array", "items": {"minProperties": 10}}', "minProperties"),
        ('{"name": "person", "schema": {"type": "object"}}', "wrapped"),
        ('{"name": "Ada", "age": 36}', "example"),
        ('{"type": "string", "format": "postcode"}', "postcode"),
        ('{"type": "string", "pattern": "("}', "pattern"),
        ('{"type": "integer", "minimum": 2, "maximum": 1}', "minimum"),
        ('{"$ref": "#/$defs/missing"}', "missing"),
        ('{"$ref": "other.json"}', "other.json"),
        ('{"oneOf": [{"type": "integer"}, {"type": "number"}]}', "anyOf"),
        ('{"const": NaN}', "not JSON"),
        ("[" * 100_000, "cannot be read"),
        (json.dumps({"title": "x" * 200_000}), "200,000 characters"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_schema_is_explained_in_one_sentence(text, cause):
    with pytest.raises(CaesuraError) as refusal:
        grammar_of(parse_schema(text))
    sentence = str(refusal.value)
    assert cause in sentence
    assert "\n" not in sentence and len(sentence) < 300 and "guidance" not in sentence


def test_settings_with_a_schema_are_still_values():
    given_schema = record(a=BOOLEAN, b=BOOLEAN)
    chosen = Settings(json_schema=given_schema)
    given_schema["properties"].clear()

    assert chosen.json_schema == record(a=BOOLEAN, b=BOOLEAN)
    assert len({chosen, pickle.loads(pickle.dumps(chosen)), Settings(**asdict(chosen))}) == 1
    assert chosen != Settings(json_schema={**record(b=BOOLEAN, a=BOOLEAN), "required": ["a", "b"]})
