import numpy as np
import pytest

from backend import Chat, Settings
from tests.support.repetition import SENTENCE, penalties, penalties_after, smol_vocabulary
from tests.support.scripted import ScriptedModel, answer
from tests.support.tokenizers import word_tokenizer

RECORDS = [
    '{"name": "NAME", "kind": "small brown dog", "fed": true, "state": "not yet at home"}',
    '[{"name": "NAME", "says": "a \\"b} or so\\" and then some more", "fed": true}]',
    '{\n  "name": "NAME",\n  "toys": [\n    "the old red ball",\n    "a long piece of rope"\n  ]\n}',
    "{'name': 'NAME', 'state': 'not yet at home', 'owner': None}",
    '{name: "NAME", state: "not yet at home"}',
    '[3, "NAME", "small brown dog", "not yet at home"]',
    "NAME,small brown dog,not yet at home,true",
    'NAME,4,"Small, brown and calm.",not yet at home',
    "NAME;small brown dog;not yet at home",
    "NAME, small brown dog, not yet home, well fed",
    "NAME\tsmall brown dog\tnot yet at home",
    "NAME | small brown dog | not yet at home",
    "NAME   small brown dog   not yet home",
    "name: NAME\nkind: small brown dog\nnote: He likes long walks in the park, and he sleeps all day.",
    "- name: NAME\n  toys:\n    - the old red ball\n    - a long piece of rope",
    "name: NAME\nnote: |\n  He likes long walks in the park.\n  Then he sleeps all day.",
    '[pet]\nname = "NAME"\nstate = "not yet at home"',
    "PET=NAME\nSTATE=not yet at home",
    "Name: NAME\nKind of pet: small brown dog\nState: not yet at home\nHas been fed: yes.",
    "1. **Name:** NAME\n2. **Kind**: small brown dog\n3. **State:** not yet at home",
    "Name: NAME, Kind: small brown dog, State: not yet at home, Fed: twice a day",
    '<pet name="NAME" state="not yet at home">\n  <kind>a small brown dog</kind>\n</pet>',
    "名字：NAME\n状态：已经被人领养\n性格：安静而且友好",
    "NAME,棕色的小狗,已经被人领养",
]


@pytest.mark.parametrize("record", RECORDS)
def test_the_next_record_is_written_as_the_last_ones(record):
    rex, tom, max_ = (record.replace("NAME", name) for name in ("Rex", "Tom", "Max"))
    assert not any(penalties(max_, [rex, tom]))
    assert not any(penalties(f"{rex}\n{tom}\n{max_}"))


@pytest.mark.parametrize("before", ['Here: [{"note": "', "note: ", "Rex,dog,", "Rex | "])
def test_data_may_take_its_values_from_earlier_prose(before):
    assert not any(penalties(before + SENTENCE, [f"Well, {SENTENCE}"]))


@pytest.mark.parametrize(
    "before",
    [
        "Brenna: Well, ",
        "1. **Rest**: So ",
        '"Hello," she said, and ',
        "In 1,000 years, ",
        "[Aside] So ",
        "See [1] and f(a,b), as ",
        '{"a": "b"} and ',
        "An open { bracket.\n\nSo ",
        "kind: dog\nSo ",
        "Name: Rex\nStory: So ",
    ],
)
def test_prose_that_looks_a_little_like_data_is_still_steered(before):
    text = f"{before}{SENTENCE}."
    assert penalties(text, [text])[-2] == 13


def test_a_label_before_a_long_value_is_spared_after_a_record():
    card = f"Name: Rex\nKind: small brown dog\nStory: So {SENTENCE}."
    up_to_label = len(smol_vocabulary().encode(card[: card.index(" So")]))
    assert not any(penalties(card, [card])[:up_to_label])


def test_a_loop_in_data_is_still_broken():
    assert 14 in penalties_after('{"a": [', '"b", ' * 30)


def test_an_answer_that_is_held_to_a_schema_is_data_even_as_a_bare_string():
    words = [" far", " too", " early", " to", " say", " soon"]
    tokenizer = word_tokenizer(words)
    logits = np.zeros(len(tokenizer), np.float32)
    logits[tokenizer.encode(" say")] = 100
    logits[tokenizer.encode(" soon")] = 99

    def reply(**settings):
        model = ScriptedModel(['"it is far too early to', logits, '"'], tokenizer=tokenizer)
        chat = Chat(settings=Settings(reduce_repetition=True, **settings))
        chat.add("user", "Well?")
        chat.add("assistant", '"it is far too early to say"')
        return answer(model, "And now?!", chat).text

    assert reply(json_schema={"type": "string"}) == '"it is far too early to say"'
    assert reply() == '"it is far too early to soon"'
