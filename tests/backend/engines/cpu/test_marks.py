"""Going back in a cache that cannot be cropped, on made-up models. A cold start is the truth."""

import random
from functools import cache

import numpy as np
import pytest

from backend.engines.cpu import paged_cache, runner
from backend.engines.cpu.kernels.pages import PAGE, head_bytes
from backend.engines.cpu.paged_cache import SLACK
from backend.engines.protocol import Mark, needs_marks
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from tests.support.cpu import assert_close, start_on_random_weights
from tests.support.errors import refused
from tests.support.modern_model import WINDOW, Maker, modern_architecture

STEP = 300  # longer than the slack
TOKENS = np.random.default_rng(0).integers(1, 256, 3000).tolist()
PAGE_BYTES = 2 * head_bytes(20)  # of one of the maker's layers
MAKE = Maker()


def with_attention(*options):
    return MAKE.model([MAKE.layer(MAKE.attention(**each), MAKE.dense()) for each in options])


MODELS = {
    "dense": with_attention({}),
    "one window": with_attention({"window": WINDOW}),
    "many windows": with_attention(
        {"window": WINDOW},
        {},
        {"window": PAGE + 1},
        {"window": 5},
        {"window": 500, "cache_of": 3},  # it sees further than the layer whose cache it reads
    ),
    "hybrid": modern_architecture(every_expert=True),
}
WITH_MARKS = ["many windows", "hybrid"]


@cache
def _started(model, _role):
    return start_on_random_weights(MODELS[model], same_format(MODELS[model], BFLOAT16), STEP)


def empty_engine(model, role="tested"):
    engine = _started(model, role)
    engine.rewind(Mark(0))
    return engine


def assert_goes_on_as_from_cold(model, engine, tokens=(7,)):
    found = engine.extend(tokens)
    assert_close(found, empty_engine(model, role="truth").extend(engine.tokens))


def no_memory(*_):
    raise MemoryError


class _History:
    """Does things to an engine, as chance has it."""

    def __init__(self, model, seed):
        self._model = model
        self._chance = random.Random(seed)
        self._engine = empty_engine(model)
        self._saved = self._engine.save_cache()

    def read(self):
        count = self._chance.choice([1, 2, 11, PAGE, STEP])
        if self._chance.random() < 0.5:
            self._engine.mark_in_next_step(len(self._engine.tokens) + self._chance.randint(1, count))
        assert_goes_on_as_from_cold(self._model, self._engine, self._chance.choices(TOKENS, k=count))

    def read_a_long_reply(self):
        self._engine.extend(self._chance.choices(TOKENS, k=4 * PAGE))

    def mark(self):
        self._engine.mark(passing=self._chance.random() < 0.3)

    def rewind(self):
        before = list(self._engine.tokens)
        wanted = self._chance.randint(0, len(before))
        mark = self._engine.nearest_mark(wanted)
        self._engine.rewind(self._chance.choice([mark, Mark(wanted)]))
        assert mark.length <= wanted
        assert self._engine.tokens == before[: mark.length]
        self.read()

    def swap(self):
        leaving = self._engine.save_cache()
        self._engine.restore_cache(self._saved)
        assert tuple(self._engine.tokens) == self._saved.tokens
        self._saved = leaving


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model", WITH_MARKS)
def test_any_history_gives_the_logits_of_a_cold_start(model, seed):
    history = _History(model, seed)
    actions = [history.read, history.read_a_long_reply, history.mark, history.rewind, history.swap] * 4
    random.Random(seed).shuffle(actions)
    for action in [*actions, history.read]:
        action()


def test_only_a_model_with_a_window_or_a_state_needs_marks():
    assert [model for model in MODELS if not needs_marks(empty_engine(model))] == ["dense"]
    assert empty_engine("one window").slack == SLACK
    assert empty_engine("hybrid").slack == 0


@pytest.mark.parametrize("step", [1, 50, STEP])
def test_a_sliding_cache_stops_growing_and_keeps_its_slack(step):
    engine = empty_engine("one window")
    most_pages = (WINDOW + max(SLACK, step)) // PAGE + 2
    for first in range(0, 1200, step):
        engine.extend(TOKENS[first : first + step])
        assert engine.cache_bytes <= most_pages * PAGE_BYTES
        within_slack = max(0, len(engine.tokens) - SLACK)
        assert engine.nearest_mark(within_slack) == Mark(within_slack)
    assert engine.nearest_mark(500) == Mark(0)
    assert engine.saved_cache_size() <= most_pages * PAGE_BYTES


def test_only_full_attention_adds_to_the_cache_for_good():
    assert empty_engine("one window").bytes_per_token == 0
    assert empty_engine("many windows").bytes_per_token == PAGE_BYTES / PAGE


@pytest.mark.parametrize("length", [1, PAGE - 1, PAGE, PAGE + 1, 5 * PAGE])
@pytest.mark.parametrize("model", WITH_MARKS)
def test_a_mark_outlasts_a_long_reply_and_another_chat(model, length):
    engine = empty_engine(model)
    engine.extend(TOKENS[:length])
    mark = engine.mark()
    engine.extend(TOKENS[:1100])
    saved = engine.save_cache()
    engine.rewind(Mark(0))
    engine.extend(TOKENS[100:800])
    engine.restore_cache(saved)

    for _ in range(2):
        engine.rewind(mark)
        assert engine.tokens == TOKENS[:length]
        assert_goes_on_as_from_cold(model, engine, TOKENS[5 : 5 + PAGE + 2])


@pytest.mark.parametrize("model", WITH_MARKS)
def test_marks_are_made_in_the_middle_of_a_step(model):
    engine = empty_engine(model)
    engine.extend(TOKENS[:500])
    lengths = [501, 502, 640, 500 + STEP]
    for length in lengths:
        engine.mark_in_next_step(length)
    engine.extend(TOKENS[500:1800])

    for length in reversed(lengths):
        engine.rewind(Mark(length))
        assert engine.tokens == TOKENS[:length]
        assert_goes_on_as_from_cold(model, engine)


def test_a_mark_holds_only_its_own_window():
    engine = empty_engine("one window")
    engine.extend(TOKENS)
    without_marks = engine.cache_bytes

    engine.rewind(Mark(0))
    for stop in (PAGE + WINDOW, PAGE + WINDOW + 9):  # both windows lie in the second page
        engine.extend(TOKENS[len(engine.tokens) : stop])
        engine.mark()
    engine.extend(TOKENS[len(engine.tokens) : STEP])
    engine.extend(TOKENS[STEP:])
    assert engine.cache_bytes == without_marks + PAGE_BYTES


def test_a_recurrent_state_goes_back_only_to_its_marks():
    engine = empty_engine("hybrid")
    engine.extend(TOKENS[:10])
    engine.mark()
    engine.extend(TOKENS[10:20])
    found = [engine.nearest_mark(length).length for length in (0, 9, 10, 19, 20, 21)]
    assert found == [0, 0, 10, 10, 20, 20]


@pytest.mark.parametrize(("model", "kept"), [("dense", 20), ("many windows", 20), ("hybrid", 10)])
def test_an_interrupted_step_leaves_a_right_cache(monkeypatch, model, kept):
    forward = runner.forward

    def interrupted(*arguments):
        forward(*arguments)
        raise KeyboardInterrupt

    engine = empty_engine(model)
    engine.extend(TOKENS[:10])
    engine.mark()
    engine.extend(TOKENS[10:20])
    with monkeypatch.context() as patch:
        patch.setattr(runner, "forward", interrupted)
        with pytest.raises(KeyboardInterrupt):
            engine.extend(TOKENS[20:30])
    assert engine.tokens == TOKENS[:kept]
    assert_goes_on_as_from_cold(model, engine)


@pytest.mark.parametrize("model", WITH_MARKS)
def test_a_lack_of_memory_costs_marks_and_steps_but_not_the_cache(monkeypatch, model):
    engine = empty_engine(model)
    engine.extend(TOKENS[:1000])
    with monkeypatch.context() as patch:
        patch.setattr(paged_cache, "aligned_zeros", no_memory)
        engine.mark()
        engine.mark_in_next_step(1001)
        engine.extend(TOKENS[1000:1002])
        with refused("Memory ran out"):
            engine.extend(TOKENS[:STEP])
    assert engine.tokens == TOKENS[:1002]
    assert_goes_on_as_from_cold(model, engine)
