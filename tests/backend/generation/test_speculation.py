import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import Chat, PromptProgress, Settings
from backend.engines.protocol import CroppableCache
from backend.generation.speculation.costs import MOST_GUESSES
from backend.generation.speculation.speculator import Speculator
from backend.loading.info import LoadOptions
from backend.loading.load import load_local
from backend.progress import Reporter
from backend.runtime.local_model import LocalModel
from tests.support.models import SMOL
from tests.support.scripted import answer

COPY = (
    "Repeat this exactly: The quick brown fox jumps over the lazy dog while the old cat sleeps by the fire."
)


class EchoEngine(CroppableCache):
    """Its logits are the tokens that it holds."""

    def __init__(self, tokens):
        self.tokens = list(tokens)
        self.steps = []

    def rewind(self, mark):
        del self.tokens[mark.length :]

    def extend_scoring_each(self, tokens):
        self.steps.append(len(tokens))
        return [self.tokens.append(token) or list(self.tokens) for token in tokens]


def steps_for(prompt, reply):
    engine = EchoEngine(prompt)
    speculator = Speculator(engine, len(prompt) + len(reply))
    for count, token in enumerate(reply, 1):
        assert speculator.advance(token) == prompt + reply[:count]
        assert len(engine.tokens) <= len(prompt) + len(reply)
    return engine.steps


@given(*[st.lists(st.integers(0, 2), min_size=1, max_size=40)] * 2)
def test_logits_always_follow_the_tokens_really_chosen(prompt, reply):
    assert len(steps_for(prompt, reply)) <= len(reply)


def test_drafts_grow_while_copying_and_stop_when_guesses_fail():
    text = list(range(200))
    copying = steps_for(text, text)
    assert max(copying) == MOST_GUESSES + 1
    assert len(copying) < 40
    noise = np.random.default_rng(0).integers(0, 12, 1000).tolist()
    assert sum(steps_for(noise[:500], noise[500:])) < 550


@pytest.fixture(scope="module")
def parts():
    return load_local(SMOL, LoadOptions("cpu", int8=True), Reporter())


@pytest.mark.parametrize(
    "settings",
    [
        {"temperature": 0},
        {"temperature": 0, "stops": ["LAZY D"]},
        {"temperature": 0.5, "seed": 3, "reduce_repetition": True, "frequency_penalty": 0.2},
    ],
)
def test_a_real_reply_is_the_same_with_and_without(parts, settings, monkeypatch):
    check, sizes = parts.engine.extend_scoring_each, []
    monkeypatch.setattr(parts.engine, "extend_scoring_each", lambda t: sizes.append(len(t)) or check(t))
    on, off = (
        answer(LocalModel(parts, speculate), COPY, max_tokens=40, **settings) for speculate in (True, False)
    )
    assert (on.text, on.ending.reason, on.ending.reply_tokens) == (
        off.text,
        off.ending.reason,
        off.ending.reply_tokens,
    )
    assert max(sizes) > 2


def test_reading_ahead_leaves_one_token_to_read(smol):
    chat = Chat(settings=Settings(max_tokens=1), draft="walrus " * 100)
    assert len(list(smol.read_ahead(chat))) > 2
    assert chat.tree == []
    events = smol.reply(chat, chat.draft)
    assert {event.total for event in events if isinstance(event, PromptProgress)} == {1}
