"""When a draft model guesses, on made-up engines whose steps take a stated time on a made-up clock."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import Settings
from backend.engines.protocol import CroppableCache, Penalty
from backend.generation.decoders import HostDecoder
from backend.generation.sampling import Sampler
from backend.generation.speculation import draft_model, speculator
from backend.generation.speculation.draft_model import DraftModel
from backend.generation.speculation.excerpt import Excerpt

SIZE = 5000
TEXT = random.Random(0).sample(range(SIZE), SIZE)  # no token comes twice, so prompt lookup finds nothing
NEXT = dict(zip(TEXT, [*TEXT[1:], TEXT[0]], strict=True))


class TimedEngine(CroppableCache):
    """It goes on as `TEXT` does after those tokens that it `knows`, and is always sure of itself."""

    name = "timed"
    prompt_step = 240

    def __init__(self, clock, step, token, knows=1.0):
        self.tokens = []
        self.steps = []
        self.clock = clock
        self.step = step
        self.token = token
        self.knows = knows

    def rewind(self, mark):
        del self.tokens[mark.length :]

    def extend(self, tokens):
        self._read(tokens)
        return self.logits_after(tokens[-1])

    def extend_scoring_each(self, tokens):
        self._read(tokens)
        return [self.logits_after(token) for token in tokens]

    def best_tokens(self, logits, count):
        best = np.flatnonzero(logits > -100)
        return sorted(best.tolist(), key=logits.item, reverse=True)[:count]

    def logits_after(self, token):
        logits = np.full(SIZE, -100, np.float32)
        logits[NEXT[token] if token < self.knows * SIZE else token] = 10
        return logits

    def _read(self, tokens):
        self.tokens += tokens
        self.steps.append(len(tokens))
        self.clock.now += self.step + self.token * (len(tokens) - 1)


@pytest.fixture
def pair(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(speculator, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(draft_model, "perf_counter", lambda: clock.now)

    def make(knows=0.8, guess=0.05, draft_step=0.1, draft_token=0.01, kind=TimedEngine):
        small = kind(clock, draft_step, draft_token, knows)
        draft = DraftModel("small", small, context_length=8192, share=0.08, end_tokens=frozenset())
        return kind(clock, 1, guess), draft

    return make


def write(model, draft, length, prompt=20, settings=None, penalties=()):
    """Gives the reply, and its tokens for the time of a plain step."""
    model.tokens = []
    decoder = HostDecoder(model, settings or Settings(temperature=0), True, prompt + length, draft)
    decoder.read(TEXT[:prompt])
    started = model.clock.now
    for _ in range(length):
        decoder.advance(decoder.choose(penalties))
    return model.tokens[prompt:], length / (model.clock.now - started)


def test_it_gains_nearly_what_the_best_fixed_number_of_guesses_would(pair):
    best = max((1 - 0.8 ** (count + 1)) / 0.2 / (1 + 0.15 * count) for count in range(12))
    reply, speed = write(*pair(), length=1000)
    assert reply == TEXT[20:1020]
    assert speed > 0.93 * best


@pytest.mark.parametrize(
    "trouble",
    [{"knows": 0}, {"knows": 0.1}, {"guess": 1}, {"draft_step": 1}, {"draft_step": 0.5, "guess": 0.5}],
    ids=str,
)
def test_it_backs_off_when_it_does_not_pay(pair, trouble):
    model, draft = pair(**trouble)
    assert write(model, draft, 1000)[1] > 0.95
    assert len(draft.engine.steps) > 3


def test_it_comes_back_when_it_pays_again(pair):
    model, draft = pair(knows=0)
    write(model, draft, 300)
    draft.engine.knows = 0.9
    assert write(model, draft, 1000)[1] > 1.5


def test_steps_stay_short_where_only_the_first_guesses_are_cheap(pair):
    class Steep(TimedEngine):
        def extend_scoring_each(self, tokens):
            self.clock.now += 0.6 * max(0, len(tokens) - 3)
            return super().extend_scoring_each(tokens)

    model, draft = pair(kind=Steep, draft_step=0.05)
    assert write(model, draft, 1000)[1] > 1.8
    assert np.median(model.steps[-100:]) == 3


def test_of_a_long_prompt_it_reads_only_an_excerpt_and_in_parts(pair):
    model, draft = pair()
    assert write(model, draft, 128, prompt=4000)[1] > 1.6
    assert sum(draft.engine.steps) < 700
    assert max(draft.engine.steps) == draft.engine.prompt_step


def test_it_does_not_read_a_prompt_that_the_reply_cannot_repay(pair):
    model, draft = pair()
    write(model, draft, 8, prompt=700)
    assert draft.engine.tokens == []

    model, draft = pair(draft_token=0.2)  # far slower than is assumed, which one part shows
    assert write(model, draft, 128, prompt=700)[1] > 0.7
    assert write(model, draft, 128, prompt=1500)[1] == pytest.approx(1)


class Undecided(TimedEngine):
    def logits_after(self, token):
        logits = np.full(SIZE, -100, np.float32)
        logits[[NEXT[token], NEXT[NEXT[token]], 0]] = [1, 0.9, 0.8]
        return logits


@pytest.mark.parametrize("penalties", [(), (Penalty({0: -0.5}),)])
def test_a_draft_that_thinks_alike_draws_alike(pair, penalties):
    settings = Settings(temperature=1, top_k=3, seed=5)
    model, draft = pair(kind=Undecided)
    reply, _ = write(model, draft, 200, settings=settings, penalties=penalties)
    assert reply == write(model, None, 200, settings=settings, penalties=penalties)[0]
    assert draft.chances.of_any > 0.95


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 30)), max_size=8))
def test_looking_at_later_random_numbers_changes_none(moves):
    plain = Sampler(Settings(seed=1))
    numbers = [plain.next_draw().uniform for _ in range(40)]
    sampler = Sampler(Settings(seed=1))
    for ahead, place in moves:
        sampler.go_to(place)
        assert sampler.peek_draw(ahead).uniform == numbers[place + ahead]
        assert sampler.next_draw().uniform == numbers[place]
        assert sampler.peek_draw(0).uniform == numbers[place + 1]


@given(st.integers(16, 3000), st.lists(st.integers(1, SIZE), max_size=6))
def test_an_excerpt_fits_the_context_and_ends_as_the_text_does(context, lengths):
    engine = TimedEngine(SimpleNamespace(now=0), 0, 0)
    excerpt = Excerpt(context, SIZE)
    for length in lengths:
        text = TEXT[:length]
        engine.extend(excerpt.unread_by(engine, text))
        assert len(engine.tokens) <= context
        assert (engine.tokens[0], engine.tokens[-2:]) == (text[0], text[-2:])
        assert excerpt.unread_by(engine, [*text, 7]) == [7] or len(engine.tokens) <= 32


def test_neither_model_gets_a_token_that_only_the_other_has(pair):
    model, draft = pair()
    assert Excerpt(100, vocabulary_size=10).unread_by(model, [1, 10, 2]) == [1, 2]

    padded = np.zeros(SIZE + 1, np.float32)
    padded[SIZE] = 10
    draft.engine.logits_after = lambda _token: padded.copy()
    assert write(model, draft, 10)[0] == TEXT[20:30]
    assert not draft.failure
