import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.chat.parts import ToolCall
from backend.chat.tools import Tool
from backend.tools.calls import arguments_of, shown_arguments
from backend.tools.offer import Route, offer_of
from backend.tools.results import ResultLimit, is_cut, tokens_for_result

NAMES = st.sampled_from(["a", "b", "a_a", "a.a", "b_a", "a_a_2", "", "時", "間", "x" * 70, "x" * 71])


def test_only_a_name_that_two_servers_share_is_changed():
    offer = offer_of({"web": (Tool("search"), Tool("fetch")), "my files": (Tool("search"),)})
    assert [tool.name for tool in offer.tools] == ["web_search", "fetch", "my_files_search"]
    assert offer.routes["my_files_search"] == Route("my files", "search")


@given(st.dictionaries(NAMES, st.lists(NAMES, unique=True)))
def test_each_tool_has_one_name_of_its_own(names_by_server):
    offer = offer_of({server: tuple(map(Tool, names)) for server, names in names_by_server.items()})
    every_tool = [(server, name) for server, names in names_by_server.items() for name in names]
    assert [offer.routes[tool.name] for tool in offer.tools] == every_tool
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name) for tool in offer.tools)


@given(st.text("a🦊 ", max_size=300), st.integers(1, 200))
def test_a_result_is_whole_or_says_that_it_was_cut(text, tokens):
    limited = ResultLimit(tokens, lambda kept: len(kept.encode())).applied_to(text)
    kept = limited.partition("\n")[0]
    assert text.startswith(kept)
    assert len(kept.encode()) <= tokens
    assert is_cut(limited) == (kept != text) == (len(text.encode()) > tokens)


@pytest.mark.parametrize(
    ("in_use", "calls", "tokens"), [(100, 1, 2000), (100, 2, 1000), (6000, 1, 1000), (7900, 1, 500)]
)
def test_results_get_a_share_of_the_context(in_use, calls, tokens):
    assert tokens_for_result(8000, in_use, calls) == tokens


@pytest.mark.parametrize("arguments", ['{"a": ', "[1]", '{"a": NaN}', '{"a": 1e999}', '{"a": "\\ud800"}'])
def test_arguments_that_cannot_be_sent(arguments):
    assert arguments_of(ToolCall("1", "tool", arguments)) is None


def test_the_arguments_that_are_shown_hide_nothing():
    call = ToolCall("1", "tool", '{"path": "safe", "path": "\\u0061\u202eé\u200b"}')
    assert shown_arguments(call) == '{"path": "a\\u202eé\\u200b"}'
