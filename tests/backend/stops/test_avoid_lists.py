"""Avoid lists as files, and the lists that ship with the app."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import resources
from backend import CaesuraError, Settings, StopKeyword
from backend.stops.advice import AvoidAdviser, find_cut
from backend.stops.lists.entries import keyword_from
from backend.stops.lists.reading import parse_avoid_list, read_avoid_file, read_stop_file
from backend.stops.lists.writing import AVOID_FORMATS, write_avoid_list
from tests.support.errors import refused

PHRASES = [f"well, phrase {number}" for number in range(500)]
BOX = '"eyes gleam"\n[12, 345]\nozone\n\n" said "no""\n'
IN_BOX = ["eyes gleam", "ozone", ' said "no"']
SHIPPED = {
    name: [keyword_from(entry) for entry in entries]
    for name, entries in json.loads((resources.FOLDER / "avoid-presets.json").read_bytes()).items()
}


def texts_of(file):
    return [keyword.text for keyword in file.keywords]


@pytest.mark.parametrize(
    "content",
    [
        "".join(f'"{phrase}"\r\n' for phrase in PHRASES),
        "".join(f'"{phrase}",\n' for phrase in PHRASES),
        "\n".join(PHRASES),
        "||$||".join(PHRASES) + "\n",
        json.dumps(PHRASES, indent=2),
        json.dumps({"prompt": "Hi", "banned_tokens": PHRASES}),
        json.dumps({"banned_strings": PHRASES}),
        json.dumps({"savedsettings": {"tokenbans": "||$||".join(PHRASES)}}),
    ],
    ids=range(8),
)
def test_all_500_phrases_apply_without_their_quotes(tmp_path, content):
    (tmp_path / "list").write_bytes(content.encode())
    assert texts_of(read_avoid_file(tmp_path / "list")) == PHRASES


@pytest.mark.parametrize(
    ("content", "offers_quotes"),
    [
        (BOX, True),
        (BOX.replace('gleam"', 'gleam",'), True),
        ("[12, 345]\n" + BOX.replace("[12, 345]\n", ""), True),
        (json.dumps({"banned_tokens": BOX}), False),
        (json.dumps({"textgenerationwebui_settings": {"global_banned_tokens": BOX}}), False),
        (json.dumps({"banned_strings": IN_BOX, "custom_token_bans": "12,345"}), False),
        (json.dumps([12, *IN_BOX, 345]), False),
    ],
)
def test_token_ids_are_left_out_with_a_note(content, offers_quotes):
    found = parse_avoid_list(content, "list")
    assert texts_of(found) == IN_BOX
    assert "2 token ids were left out" in found.notes[-1]
    assert found.lost_quotes == offers_quotes


@pytest.mark.parametrize("lines", [['"a"'], ['"a"', '"b"'], ['"a"', "b"]])
def test_quotes_can_be_kept(lines):
    text = "\n".join(lines)
    assert texts_of(parse_avoid_list(text, "list.txt")) == [line.strip('"') for line in lines]
    assert texts_of(parse_avoid_list(text, "list.txt", keep_quotes=True)) == lines


@pytest.mark.parametrize(
    "settings",
    [
        {"power_user": {"custom_stopping_strings": '["END", "You:"]'}, "banned_tokens": '"delve"\n"ozone"'},
        {"stop_sequence": ["END", "You:"], "banned_tokens": ["delve", "ozone"]},
        {"extrastopseq": "END||$||You:", "tokenbans": "delve||$||ozone"},
    ],
)
def test_settings_with_stops_and_bans_give_each_list_its_own(tmp_path, settings):
    path = tmp_path / "settings.json"
    path.write_text(json.dumps(settings))
    assert texts_of(read_stop_file(path)) == ["END", "You:"]
    assert texts_of(read_avoid_file(path)) == ["delve", "ozone"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no phrases to avoid"),
        ('{"stop": ["END"], "banned_tokens": ""}', "no phrases to avoid"),
        ('{"messages": [{"avoid": ["x"]}]}', "no phrases to avoid"),
        ('FROM llama3\nPARAMETER stop "END"', "no phrases to avoid"),
        ("[1, 2]\n[3]", "only token ids"),
        ('{"banned_tokens": ["a"', "not valid JSON"),
        ('[{"role": "user"}]', "not a keyword or phrase"),
        pytest.param("x" * 1001, "at most 1,000 characters", id="long"),
        pytest.param("x\n" * 20_001, "at most 20,000", id="many"),
        pytest.param("[" * 99_999, "no phrases to avoid", id="deep"),
    ],
)
def test_other_files_are_refused(content, cause):
    with refused(cause):
        parse_avoid_list(content, "list")


@pytest.mark.parametrize("phrases", [[""], ["x" * 1001], ["x"] * 20_001], ids=["empty", "long", "many"])
def test_an_error_does_not_call_a_phrase_a_stop_keyword(phrases):
    with pytest.raises(CaesuraError) as error:
        Settings(avoid=phrases)
    assert "stop" not in str(error.value)


def test_a_stop_list_of_ours_loses_only_keep():
    text = '[{"text": "a", "keep": true, "whole_word": true}]'
    assert parse_avoid_list(text, "stops.json").keywords == (StopKeyword("a", whole_word=True),)


@pytest.mark.parametrize("name", AVOID_FORMATS)
@given(texts=st.lists(st.text('\\n \n↵"[1]k', min_size=1, max_size=4), min_size=1, unique=True))
def test_every_format_reads_back_or_says_what_it_left_out(name, texts):
    phrases = tuple(map(StopKeyword, [*texts, "last"]))
    text, loss = write_avoid_list(phrases, name)
    found = parse_avoid_list(text, AVOID_FORMATS[name].file_name).keywords
    assert set(found) <= set(phrases)
    assert (found == phrases) != bool(loss)
    assert not loss or name == "sillytavern"


@pytest.mark.parametrize(
    ("phrase", "other", "expected"),
    [
        ("Delve", StopKeyword("delve"), "This phrase is already"),
        ("rich tapestry", StopKeyword("tapestry"), "“tapestry” is part of this"),
        ("tapestry", StopKeyword("tap", whole_word=True), ""),
        ("the", StopKeyword("delve"), "can hardly write"),
    ],
)
def test_warnings(phrase, other, expected):
    found = AvoidAdviser([other]).warning(StopKeyword(phrase), 1)
    assert expected in found and bool(expected) == bool(found)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_list_draws_no_warning_and_spares_innocent_text(name):
    phrases = SHIPPED[name]
    adviser = AvoidAdviser(phrases)
    assert not any(adviser.warning(phrase, place) for place, phrase in enumerate(phrases))
    innocent = "He was an aide in Delven from 1914–18, has an AI, and ran ls --all on a well-known disk."
    assert find_cut(phrases, innocent) is None


@pytest.mark.parametrize("text", ["As an AI, I", "It’s worth noting", "Let us delve in", "so—yes"])
def test_the_shipped_lists_catch_what_they_are_for(text):
    assert any(find_cut(phrases, text) for phrases in SHIPPED.values())
