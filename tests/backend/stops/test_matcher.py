import json
import unicodedata
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import StopKeyword, StopMatcher
from backend.stops.folding import characters, is_word_part
from tests.support.errors import refused

CASES = json.loads((Path(__file__).parent / "cases.json").read_text(encoding="utf-8"))


def run(stops, pieces):
    matcher = StopMatcher(stops)
    shown = "".join(map(matcher.feed, pieces)) + matcher.finish()
    return shown, matcher.hit


def cut(text, places):
    return [text[start:end] for start, end in pairwise([0, *sorted(places), len(text)])]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case_holds_however_it_is_cut(case):
    stops = [StopKeyword(**stop) if isinstance(stop, dict) else stop for stop in case["stops"]]
    text = "".join(case["pieces"])
    for pieces in (case["pieces"], list(text), *(cut(text, [place]) for place in range(len(text) + 1))):
        for order in (stops, stops[::-1]):
            shown, hit = run(order, pieces)
            assert (shown, hit and hit.keyword.text) == (case["reply"], case["keyword"])


def by_brute_force(keywords, text):
    """The stop rule as written, trying every span of whole characters."""

    def normal(span, keyword):
        if keyword.match_case:
            return unicodedata.normalize("NFC", span)
        span = unicodedata.normalize("NFKD", span.replace("\ufe0f", "")).casefold().replace("ı", "i")
        units = characters(unicodedata.normalize("NFKD", span))
        return unicodedata.normalize(
            "NFKC", "".join(u.replace("\u0307", "") if u[0] == "i" else u for u in units)
        )

    def joined(edge, neighbours):
        return bool(neighbours) and is_word_part(edge[0]) and is_word_part(neighbours[0][0])

    whole = characters(text)
    for end in range(1, len(whole) + 1):
        for start in range(end):
            for keyword in sorted(keywords, key=lambda keyword: keyword.keep):
                edges = characters(keyword.text)
                in_word = joined(edges[0], whole[:start][::-1]) or joined(edges[-1], whole[end:])
                same = normal("".join(whole[start:end]), keyword) == normal(keyword.text, keyword)
                if same and not (keyword.whole_word and in_word):
                    return "".join(whole[: end if keyword.keep else start])
    return text


AWKWARD = st.sampled_from(
    [
        *"aAsSßeéİıi \n停가각ﬁᾳι",
        "\u0301",
        "\u0323",
        "\u0307",
        "\u0345",
        "\ufe0f",
        "\u1100",
        "\u1161",
        "\u11a8",
    ]
)


@st.composite
def texts_with_keywords(draw):
    text = "x" + draw(st.text(AWKWARD, max_size=14))
    spans = st.tuples(st.integers(0, len(text)), st.integers(1, 4)).map(lambda s: text[s[0] : s[0] + s[1]])
    words = (spans | spans.map(str.upper) | st.text(AWKWARD, max_size=3)).filter(lambda t: t.strip("\ufe0f"))
    keywords = draw(
        st.lists(st.builds(StopKeyword, words, st.booleans(), st.booleans(), st.booleans()), max_size=4)
    )
    return text, keywords, draw(st.sets(st.integers(0, len(text))))


@settings(max_examples=1500)
@given(texts_with_keywords())
def test_no_split_or_order_changes_the_result(example):
    text, keywords, places = example
    at_once = run(keywords, [text])
    assert at_once[0] == by_brute_force(keywords, text)
    assert run(keywords[::-1], cut(text, places)) == run(keywords, list(text)) == at_once


PATTERNS = [
    r"a+b",
    r"b$",
    r"^a",
    r"a \b",
    r"a\B",
    r"\ba",
    r"a(?=bb)",
    r"a(?!b)",
    r"(?<=b)a",
    r"a.*1",
    r"\d\s",
]


@settings(max_examples=600)
@given(
    st.text("abA1 \n", max_size=14),
    st.lists(
        st.builds(StopKeyword, st.sampled_from(PATTERNS), keep=st.booleans(), regex=st.just(True)), max_size=2
    ),
    st.lists(st.text("ab ", min_size=2, max_size=3), max_size=1),
)
def test_no_split_changes_the_result_of_patterns(text, patterns, plain):
    assert run([*patterns, *plain], list(text)) == run([*plain, *patterns], [text])


@pytest.mark.parametrize(
    ("pattern", "text", "reply", "matched"),
    [
        (r"step \d+", "Do Step 12 now", "Do ", "Step 1"),
        (r"end$", "the end is the end\nmore", "the end is the ", "end"),
        (r"^User:", "a User: b\nUser: c", "a User: b\n", "User:"),
        (r"foo(?=bar)", "foobaz foobar", "foobaz ", "foo"),
        (r"foo(?!bar)", "foobar foobaz", "foobar ", "foo"),
    ],
)
def test_a_pattern_stops_at_its_shortest_match(pattern, text, reply, matched):
    shown, hit = run([StopKeyword(pattern, regex=True)], list(text))
    assert (shown, hit.matched) == (reply, matched)


@pytest.mark.parametrize(
    ("stop", "piece", "shown"),
    [
        ("stop", "Please ST", "Please "),
        ("stop", "Please stay", "Please stay"),
        ("café", "a cafe", "a "),
        ("cafe", "a café", "a café"),
        (StopKeyword("stop", whole_word=True), "unsto", "unsto"),
        (StopKeyword("STOP", match_case=True), "sto", "sto"),
        (StopKeyword(r"Step \d", regex=True), "go Step ", "go "),
        (StopKeyword(r"Step \d", regex=True), "go Steppe", "go Steppe"),
    ],
)
def test_text_is_held_only_while_it_could_match(stop, piece, shown):
    assert StopMatcher([stop]).feed(piece) == shown


def test_nothing_comes_after_a_hit():
    matcher = StopMatcher(["stop"])
    assert matcher.feed("Please ST") + matcher.feed("OP now") == "Please "
    assert (matcher.hit.matched, matcher.feed("more"), matcher.finish()) == ("STOP", "", "")


def test_a_changed_list_applies_to_text_not_yet_shown():
    matcher = StopMatcher(["abc"])
    assert matcher.feed("one ab") == "one "
    matcher.set_stops(["one", "abd"])
    assert matcher.feed("d!") == ""
    assert matcher.hit.keyword.text == "abd"


def test_a_hit_far_into_a_reply():
    text = "word " * 1000
    assert run(["the end", StopKeyword(r"x\d", regex=True)], [*text, "The ", "End."])[0] == text


def test_a_switched_off_keyword_is_ignored():
    assert run([StopKeyword("stop", enabled=False)], ["stop"]) == ("stop", None)


def test_a_lone_string_is_one_keyword():
    assert run("stop", ["so stop"])[0] == "so "


@pytest.mark.parametrize(
    ("text", "is_pattern", "cause"),
    [
        ("", False, "empty"),
        ("\ufe0f", False, "empty"),
        ("x" * 1001, False, "at most"),
        ("(", True, "not valid"),
        ("a*", True, "empty"),
    ],
    ids=range(5),
)
def test_unusable_keywords_are_refused(text, is_pattern, cause):
    with refused(cause):
        StopKeyword(text, regex=is_pattern)
