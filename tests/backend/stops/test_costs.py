"""The largest lists and slow patterns. Work is counted, or timed by a clock of the test's own."""

import itertools
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import StopKeyword, StopMatcher
from backend.stops import advice, patterns, trie
from backend.stops.advice import Adviser, find_cut
from backend.stops.budget import TimeBudget
from backend.stops.folding import characters, fold, fold_character
from backend.stops.literals import trie_of
from tests.support.errors import refused
from tests.support.scripted import ScriptedModel, answer

LINE = ("The city lies on a wide river in the north of the country. " * 5)[:240]


def pattern(text):
    return StopKeyword(text, regex=True)


def tick(monkeypatch, seconds):
    """Makes each search seem to take this long."""
    clock = itertools.count(step=seconds)
    monkeypatch.setattr(patterns.time, "thread_time", lambda: next(clock))


def test_a_full_list_builds_only_the_states_that_the_text_reaches():
    chance = random.Random(0)
    keywords = tuple(StopKeyword(chance.randbytes(122).hex()) for _ in range(20_000))
    found = find_cut(keywords, f"{LINE}{keywords[77].text.upper()}!")
    assert (found[0], found[1].before) == (keywords[77], LINE)
    assert trie_of(keywords).transitions < 5_000


def test_forgetting_states_loses_no_match_in_progress(monkeypatch):
    monkeypatch.setattr(trie, "MAX_TRANSITIONS", 3)
    keywords = [StopKeyword(LINE[start : start + 40] + "#") for start in range(50)]
    assert find_cut([*keywords, StopKeyword(LINE[20:55])], LINE)[1].before == LINE[:20]
    assert trie_of((*keywords, StopKeyword(LINE[20:55]))).transitions <= 3


@given(st.text("aİıißΣςẹ가ﬁᾳ\u0301\u0307\u0323\u0345\ufe0f\u1100\u1161\u11a8"), st.booleans())
def test_a_keyword_folds_as_its_characters_do(text, match_case):
    assert fold(text, match_case) == "".join(fold_character(each, match_case) for each in characters(text))


@pytest.mark.parametrize("text", [r"(.*)(.*)(.*)\d", r".*.*.*.*\d"])
def test_a_pattern_with_many_ways_to_split_the_text_still_works(text):
    matcher = StopMatcher([pattern(text)])
    assert "".join(map(matcher.feed, f"{LINE}\nGo 12")) == f"{LINE}\n"
    assert matcher.hit.matched == "Go 1"


PARTS = ["a", "s+", "ß", ".*", r"\b", "$", "(?=a)", "(?<!s)", "(a|sb)", r"\1", "a*+", "(?>s*)", r"\s"]


@given(st.lists(st.sampled_from(PARTS), max_size=4), st.text("abSß \n", max_size=10))
def test_a_shortcut_never_changes_a_hit(parts, text):
    keywords = [pattern("(.)" + "".join(parts))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patterns, "_DEPENDS_ON_DIRECTION", re.compile(""))
        forward = find_cut(keywords, text)
    assert find_cut(keywords, text) == forward
    with pytest.MonkeyPatch.context() as patch:
        tick(patch, 0.001)
        patch.setattr(patterns, "_SLOW_SEARCH_SECONDS", 0)
        assert find_cut(keywords, text) == forward


def test_many_quick_searches_add_up_and_the_reply_keeps_its_text(monkeypatch):
    tick(monkeypatch, 0.001)
    assert answer(ScriptedModel(LINE), stops=[pattern(r"\d")]).text == LINE
    reply = answer(ScriptedModel(LINE), stops=[pattern(rf"\d{number}") for number in range(50)])
    assert "too slow" in reply.ending.error
    assert reply.text and LINE.startswith(reply.text) and len(reply.text) < 20


def test_a_long_harmless_start_does_not_pay_for_a_stall():
    budget = TimeBudget()
    for _ in range(10_000):
        budget.earn_for_character()
    budget.spend_searching(0.4, "slow")
    with refused("pattern slow is too slow"):
        budget.spend_searching(0.2, "other")


def test_advice_tries_only_some_of_very_many_rivals(monkeypatch):
    trials = []
    monkeypatch.setattr(advice, "find_cut", lambda *trial: trials.append(trial))
    keywords = [StopKeyword("q" * size, whole_word=True) for size in range(1, 1000)]
    assert Adviser(keywords).warning(StopKeyword("q" * 1000), len(keywords)) == ""
    assert 0 < len(trials) < 10
