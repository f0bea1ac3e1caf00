"""Prompts of other programs, which are never cut."""

import pytest

from backend import Settings
from backend.chat.parts import ToolCall, ToolResult
from backend.errors import CaesuraError, PromptTooLongError
from backend.generation.request import Continuation, Request, Turn
from tests.support.scripted import ScriptedModel

TURNS = (Turn("user", "a" * 60), Turn("assistant", "b" * 60), Turn("user", "c"))


def prompt_for(model, turns=TURNS, **fields):
    return model.generate(Request(turns=turns, settings=Settings(), **fields)).prompt


def test_a_prompt_is_whole_or_refused():
    length = len(prompt_for(ScriptedModel("")).tokens)
    assert prompt_for(ScriptedModel("", context=length + 1)).dropped_messages == 2
    assert len(prompt_for(ScriptedModel("", context=length + 1), may_drop_turns=False).tokens) == length
    with pytest.raises(PromptTooLongError, match=f"takes {length} tokens"):
        prompt_for(ScriptedModel("", context=length), may_drop_turns=False)
    with pytest.raises(PromptTooLongError, match="start of the reply"):
        prompt_for(
            ScriptedModel("", context=length + 1), may_drop_turns=False, continuation=Continuation("d")
        )


@pytest.mark.parametrize("place", ["message", "result"])
def test_a_huge_prompt_is_refused_from_its_start(place, monkeypatch):
    model = ScriptedModel("", context=1000)
    lengths = []
    encode = model.vocabulary.encode
    monkeypatch.setattr(model.vocabulary, "encode", lambda text: lengths.append(len(text)) or encode(text))

    huge = "word " * 1_000_000
    calling = Turn("assistant", "", calls=(ToolCall("1", "find", "{}"),))
    with_result = (Turn("user", "Hi"), calling, Turn("tool", "", results=(ToolResult("1", "find", huge),)))
    with pytest.raises(PromptTooLongError):
        prompt_for(model, (Turn("user", huge),) if place == "message" else with_result, may_drop_turns=False)
    assert sum(lengths) < 20_000


def test_a_raw_prompt_may_be_white_space_but_not_empty():
    model = ScriptedModel("")
    assert prompt_for(model, (Turn("user", " \n"),), raw=True).text == " \n"
    with pytest.raises(CaesuraError, match="no message"):
        prompt_for(model, (Turn("user", ""),), raw=True)


@pytest.mark.parametrize("is_guest", [False, True])
def test_only_a_program_writes_control_tokens_in_a_raw_prompt(is_guest):
    tokens = prompt_for(ScriptedModel(""), (Turn("user", "<|tool|>"),), raw=True, is_guest=is_guest).tokens
    assert (len(tokens) == 1) == is_guest
