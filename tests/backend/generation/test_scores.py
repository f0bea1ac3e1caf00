"""`logprobs` and `logit_bias`."""

import math

import numpy as np
import pytest

from backend import Settings, Text
from backend.chat.events import Scored
from backend.errors import InvalidSettingError
from backend.generation.request import Request, Turn
from tests.support.babbling import ENGINES, babbler, wishing
from tests.support.calling import CALLERS, TOOLS
from tests.support.scripted import ScriptedModel

HI = (Turn("user", "Hi"),)


def scored(model, settings=None, logprobs=2, **fields):
    """The answer and its scores. No text may come before its score."""
    generation = model.generate(
        Request(turns=HI, settings=Settings(**settings or {}), logprobs=logprobs, **fields)
    )
    text = ""
    scores = []
    for event in generation:
        if isinstance(event, Scored):
            scores.append(event)
        elif isinstance(event, Text):
            text += event.text
            assert logprobs is None or text in bytes_of(scores).decode(errors="replace")
    assert generation.ending.error is None
    return text, scores, generation


def bytes_of(scores):
    return b"".join(score.token.utf8 for score in scores)


def log_softmax(logits):
    return logits - np.log(np.exp(logits.astype(np.float64)).sum())


@pytest.mark.parametrize("engine_class", ENGINES)
@pytest.mark.parametrize("can_crop", [True, False])
@pytest.mark.parametrize("rules", [{}, {"avoid": ["ab", "B a"]}, {"frequency_penalty": 2, "top_k": 3}])
def test_scores_are_the_models_own_for_the_tokens_that_stay(engine_class, can_crop, rules):
    model = babbler(engine_class, can_crop)
    oracle = babbler().engine
    special = model.vocabulary.special
    for seed in range(4):
        settings = {"seed": seed, "temperature": 1.5, "max_tokens": 30, **rules}
        bias = dict.fromkeys(special, -100)
        text, scores, generation = scored(model, settings, raw=True, logit_bias=bias)
        assert text == scored(model, settings, None, raw=True, logit_bias=bias)[0]
        assert len(scores) > 10
        assert bytes_of(scores).decode(errors="replace") == text

        oracle.tokens = list(generation.prompt.tokens)
        for token, score in zip(generation.tokens, scores, strict=False):
            expected = log_softmax(oracle.logits())
            assert score.token.logprob == pytest.approx(expected[token], abs=1e-4)
            assert [each.logprob for each in score.likeliest] == pytest.approx(
                sorted(expected)[:-3:-1], abs=1e-4
            )
            oracle.tokens.append(token)


@pytest.mark.parametrize(
    ("wish", "stops", "text", "tokens"),
    [
        ("One| two|. EN|D| more", ["END"], "One two. ", ["One", " two", ". EN"]),
        ("One| |E|ND", ["END"], "One ", ["One", " "]),
        ("One| E|N|T", ["END"], "One ENT", ["One", " E", "N", "T"]),
        ("One| E|N", ["END"], "One EN", ["One", " E", "N"]),
        ("<think>|Hm|</think>|\n| Yes|.", [], "Yes.", [" Yes", "."]),
        ("<th|ink>|t|</th|ink|>t|!", [], "t!", [">t", "!"]),
        ("<|th|e|<|tool|>", [], "<the<tool>", ["<", "th", "e", "<", "tool", ">"]),
    ],
)
def test_only_tokens_of_the_shown_answer_are_scored(wish, stops, text, tokens):
    shown, scores, _ = scored(wishing(wish), {"stops": stops}, logprobs=0)
    assert (shown, [score.token.utf8.decode() for score in scores]) == (text, tokens)
    assert all(score.likeliest == () for score in scores)


def test_a_character_of_several_tokens_has_its_true_bytes():
    _, scores, _ = scored(ScriptedModel("a🦊終"), {"stops": ["終"]})
    assert [score.token.utf8 for score in scores] == [bytes([byte]) for byte in "a🦊".encode()]


def test_tokens_that_a_schema_forces_are_scored_by_the_model():
    text, scores, _ = scored(wishing("No"), {"json_schema": {"const": "Yes"}})
    assert text == bytes_of(scores).decode() == '"Yes"'
    assert all(score.token.logprob < -40 for score in scores)


def test_a_call_is_not_scored():
    caller = CALLERS["qwen2.5"]
    _, scores, _ = scored(caller.model(f"Ok.\n{caller.find}", markers_are="text"), tools=TOOLS)
    assert bytes_of(scores) == b"Ok."


@pytest.mark.parametrize("engine_class", ENGINES)
def test_a_bias_forces_and_bars_tokens(engine_class):
    model = babbler(engine_class)
    [favoured] = model.vocabulary.encode("B")
    assert scored(model, {"max_tokens": 5}, None, logit_bias={favoured: 100})[0] == "BBBBB"
    first, *_ = scored(model, {"max_tokens": 5}, None)[2].tokens
    assert first not in scored(model, {"max_tokens": 20}, None, logit_bias={first: -100})[2].tokens


@pytest.mark.parametrize(
    ("bias", "cause"), [({-1: 1}, "no token"), ({263: 1}, "0 to 262"), ({1: math.nan}, "finite")]
)
def test_a_bias_that_cannot_apply_is_refused(bias, cause):
    with pytest.raises(InvalidSettingError, match=cause):
        scored(ScriptedModel("Hi"), logit_bias=bias)


def test_a_real_models_scores_agree_with_its_greedy_choice(smol):
    text, scores, _ = scored(smol, {"temperature": 0, "max_tokens": 8, "repetition_penalty": 1})
    assert bytes_of(scores).decode().strip() == text.strip()
    assert all(score.token == score.likeliest[0] and -5 < score.token.logprob < 0 for score in scores)
