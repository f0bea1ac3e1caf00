import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import Settings, StopKeyword
from backend.stops.advice import Adviser, Cut, find_cut
from tests.support.errors import refused

K = StopKeyword


def warning(keyword, *others):
    return Adviser([*others, keyword]).warning(keyword, len(others))


@pytest.mark.parametrize(
    ("keyword", "others", "expected"),
    [
        (K("STRASSE"), [K("Straße")], "already"),
        (K(r"\d{3}", regex=True), [K(r"\d{3}", regex=True)], "already"),
        (K("End", match_case=True), [K("END", match_case=True)], ""),
        (K("User:"), [K("user")], "“user” always"),
        (K("User:"), [K("user", enabled=False)], ""),
        (K("User:"), [K("er:")], ""),  # they end together, and the longer wins
        (K("User:"), [K("User", match_case=True)], ""),
        (K("User:"), [K("user", whole_word=True)], ""),  # not in "superuser:"
        (K("User:", whole_word=True), [K("user", whole_word=True)], "always"),
        (K("end", whole_word=True), [K("end")], "without options"),
        (K("<|im_start|>"), [K("im")], ""),
        (K("STOP", keep=True), [K("stop")], "always"),
        (K("\n\n"), [K("\n")], "“↵” always"),
        *((K(text), [], "most replies") for text in ("e", "ж", " ", ".", "the", "in")),
        (K(r"\w\w", regex=True), [], "most replies"),
        *((K(text), [], "") for text in ("\n", "終", "Z", "Q:", "4.", "END")),
    ],
)
def test_warnings(keyword, others, expected):
    found = warning(keyword, *others)
    assert expected in found and bool(expected) == bool(found)


KEYWORDS = st.builds(K, st.text("qQz-", min_size=1, max_size=3), st.booleans(), st.booleans(), st.booleans())


@given(KEYWORDS, KEYWORDS, st.text("qz -", max_size=2), st.text("qz -", max_size=2), st.booleans())
def test_a_keyword_said_to_be_beaten_never_wins(keyword, rival, before, after, upper):
    if "always" in warning(keyword, rival):
        found = find_cut([keyword, rival], before + (keyword.text.upper() if upper else keyword.text) + after)
        assert found is None or found[0] == rival


@pytest.mark.parametrize("keep", [False, True])
def test_a_cut_shows_the_models_spelling(keep):
    assert find_cut([K("strasse", keep=keep)], "Die Straße dort")[1] == Cut("Die ", "Straße", " dort")


def test_the_number_of_patterns_is_limited():
    with refused("at most 50 patterns"):
        Settings(stops=[K(f"a{{{count}}}", regex=True) for count in range(1, 52)])


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?=User(s)?:)", "empty"),
        (r"^\b", "empty"),
        ("(?au)x", "not valid"),
        ("a{1000000}", "256"),
        ("((a{99}){99}){99}", "256"),
    ],
)
def test_patterns_that_could_never_work_are_explained(pattern, cause):
    with refused(cause):
        K(pattern, regex=True)
