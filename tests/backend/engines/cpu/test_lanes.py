"""Several sequences in one step get the very bits that each would get alone."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from backend.engines.cpu import batcher, runner
from backend.engines.protocol import Mark
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from tests.support.cpu import start_on_random_weights
from tests.support.mixed_model import mixed_architecture, mixed_formats
from tests.support.modern_model import VOCABULARY, modern_architecture
from tests.support.uneven_steps import TOKENS


def modern_engine():
    architecture = modern_architecture()
    return start_on_random_weights(architecture, same_format(architecture, INT8))


def mixed_engine():
    architecture = mixed_architecture()
    return start_on_random_weights(architecture, mixed_formats(architecture))


@pytest.fixture
def patient(monkeypatch):
    """Steps wait for every lane, however busy the machine is."""
    monkeypatch.setattr(batcher, "_LEAST_PATIENCE", 60)
    monkeypatch.setattr(batcher, "_MOST_PATIENCE", 60)


def wander(lane, seed):
    """Prompts, single tokens, guesses and rewinds, in a seeded order. Gives all the logits."""
    rng = random.Random(seed)
    logits = []
    for _ in range(25):
        tokens = [rng.randrange(VOCABULARY) for _ in range(rng.choice([1, 1, 1, 2, 12, 16, 17, 120, 130]))]
        read = rng.choice([lane.extend, lane.extend_scoring_each])
        mark = lane.mark()
        logits.append(np.atleast_2d(read(tokens)))
        if rng.random() < 0.3:
            lane.rewind(mark)
    lane.leave()
    return np.concatenate(logits)


def watch_steps(engine):
    steps = []
    run_step = engine._batcher._run_step
    engine._batcher._run_step = lambda segments: steps.append(len(segments)) or run_step(segments)
    return steps


@pytest.mark.parametrize(("start", "threads"), [(modern_engine, 2), (modern_engine, 5), (mixed_engine, 2)])
def test_lanes_together_equal_lanes_alone(patient, monkeypatch, start, threads):
    monkeypatch.setattr(runner, "start_threads", lambda: threads)
    engine = start()
    seeds = range(9)
    alone = [wander(engine.new_lane(), seed) for seed in seeds]

    steps = watch_steps(engine)
    with ThreadPoolExecutor(len(seeds)) as pool:
        together = list(pool.map(wander, [engine.new_lane() for _ in seeds], seeds))
    assert max(steps) >= 4
    for found, expected in zip(together, alone, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_lane_that_pauses_holds_up_no_one():
    engine = mixed_engine()
    expected = engine.extend(TOKENS[:5])  # and it neither comes back nor leaves
    np.testing.assert_array_equal(engine.new_lane().extend(TOKENS[:5]), expected)


@pytest.mark.parametrize("start", [modern_engine, mixed_engine])
def test_lanes_that_share_pages_do_not_see_each_others_tokens(start):
    engine = start()
    engine.extend(TOKENS[:100])
    mark = engine.mark()
    engine.extend(TOKENS[100:140])
    saved = engine.save_cache()
    expected = engine.extend_scoring_each([1, 2, 3])

    for back_to in (mark, Mark(140), Mark(0)):
        other = engine.new_lane()
        other.restore_cache(saved)
        other.rewind(back_to)
        other.extend(TOKENS[::-1])
    engine.rewind(mark)
    engine.extend(TOKENS[::-1])

    last = engine.new_lane()
    last.restore_cache(saved)
    np.testing.assert_array_equal(last.extend_scoring_each([1, 2, 3]), expected)


def test_a_step_that_fails_leaves_every_lane_usable(patient):
    engine = mixed_engine()
    lanes = [engine.new_lane() for _ in range(2)]
    run_step = engine._batcher._run_step
    has_failed = threading.Event()

    def fail_once_shared(segments):
        if len(segments) == 2 and not has_failed.is_set():
            has_failed.set()
            raise MemoryError
        return run_step(segments)

    def read_until_it_fails(lane):
        with pytest.raises((MemoryError, RuntimeError)):
            while True:
                lane.extend([1])
                lane.rewind(Mark(0))
        logits = lane.extend([1])
        lane.leave()
        return logits

    engine._batcher._run_step = fail_once_shared
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(read_until_it_fails, lanes)
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first, engine.extend([1]))


def test_a_long_prompt_pauses_while_the_users_own_lane_has_work(patient):
    engine = mixed_engine()
    guest = engine.new_lane()
    engine.extend([1])
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(guest.extend, [2] * 3 * engine.prompt_step)
        while len(guest.tokens) <= engine.prompt_step:  # until it asks for its second step
            engine.extend([1])
            engine.rewind(Mark(1))
        for _ in range(50):
            engine.extend([1])
        assert len(guest.tokens) == 2 * engine.prompt_step
        engine.leave()
        reading.result(60)
