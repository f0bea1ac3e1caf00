"""Rings, recurrent states and marks, on made-up models. The twin reading all at once is the truth."""

import random

import numpy as np
import pytest
import torch

from backend.engines.gpu import read_weights
from backend.engines.gpu.engine import CudaEngine
from backend.engines.protocol import Mark
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.weights.formats.floats import FLOAT32
from backend.weights.formats.format import same_format
from backend.weights.memory import cache_bytes
from tests.support.errors import refused
from tests.support.gpu import DEVICE
from tests.support.mixed_model import random_checkpoint
from tests.support.models import relative_error
from tests.support.modern_model import WINDOW, Maker, modern_architecture
from tests.support.twin import twin_logits

STEP = 16
TOKENS = np.random.default_rng(0).integers(1, 256, 200).tolist()


def sliding_architecture():
    make = Maker()
    return make.model(
        [make.layer(make.attention(window=window), make.dense()) for window in (WINDOW, None, 5)]
    )


MODELS = {"sliding": sliding_architecture(), "hybrid": modern_architecture()}


def start(architecture, capacity=512, device=DEVICE):
    formats = same_format(architecture, FLOAT32)
    checkpoint = random_checkpoint(architecture)
    weights = read_weights(architecture, formats, checkpoint, torch.device(device), lambda *_: None)
    return CudaEngine(ForwardPass(architecture, TorchOperations(weights, torch.float32)), capacity, STEP)


def assert_next_token_is_read_as_from_cold(engine):
    architecture = engine.forward_pass.architecture
    found = engine.extend([7])
    formats = same_format(architecture, FLOAT32)
    expected = twin_logits(architecture, formats, random_checkpoint(architecture), engine.tokens)[-1]
    assert relative_error(found, expected) < 1e-4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", MODELS)
def test_any_history_gives_the_logits_of_a_cold_start(model, seed):
    chance = random.Random(seed)
    engine = start(MODELS[model], capacity=chance.choice([30, 512]))
    saved = engine.save_cache()
    for _ in range(14):
        match chance.choice(["read", "read", "rewind", "swap"]):
            case "read":
                engine.extend(chance.choices(TOKENS, k=chance.choice([1, 2, 15, 40])))
                engine.mark(passing=chance.random() < 0.3)
            case "rewind":
                mark = engine.nearest_mark(max(0, len(engine.tokens) - chance.choice([1, 10, 30])))
                engine.rewind(mark)
                assert len(engine.tokens) == mark.length
            case "swap":
                promised_size = engine.saved_cache_size()
                leaving = engine.save_cache()
                assert leaving.size <= promised_size
                engine.restore_cache(saved)
                saved = leaving
        assert_next_token_is_read_as_from_cold(engine)


@pytest.mark.parametrize("model", MODELS)
def test_a_mark_is_reached_from_far_beyond_it_and_after_a_swap(model):
    engine = start(MODELS[model])
    engine.extend(TOKENS[:70])
    mark = engine.mark()
    engine.extend(TOKENS[70:])
    engine.restore_cache(engine.save_cache())
    assert engine.nearest_mark(69) == Mark(0)
    assert engine.nearest_mark(100) == mark
    engine.rewind(mark)
    assert_next_token_is_read_as_from_cold(engine)


def test_a_ring_is_cut_within_its_slack_without_a_mark():
    engine = start(MODELS["sliding"])
    engine.extend(TOKENS)
    furthest = len(TOKENS) - engine.slack - 1
    assert engine.nearest_mark(furthest - 1) == Mark(0)
    assert engine.nearest_mark(furthest) == Mark(furthest)
    engine.rewind(Mark(furthest))
    assert_next_token_is_read_as_from_cold(engine)


def test_a_sliding_layer_stops_growing_and_the_size_is_the_estimated_one():
    architecture = MODELS["sliding"]
    caches = start(architecture).forward_pass.empty_caches(4000, STEP).keys_and_values.values()
    assert [len(cache) for cache in caches] == [WINDOW + STEP, 4000, 5 + STEP]
    assert sum(cache.nbytes for cache in caches) == cache_bytes(architecture, 4000, 4, STEP)


@pytest.mark.parametrize(("model", "kept"), [("sliding", 100), ("hybrid", 60)])
def test_a_step_that_runs_out_of_memory_halfway_is_taken_back(model, kept, monkeypatch):
    def no_memory(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    engine = start(MODELS[model])
    engine.extend(TOKENS[:60])
    engine.mark()
    engine.extend(TOKENS[60:100])
    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(engine.forward_pass.operations, "compute_logits", no_memory)
        engine.extend(TOKENS[100:])
    assert engine.tokens == TOKENS[:kept]
    assert_next_token_is_read_as_from_cold(engine)


def test_a_token_touches_nothing_on_the_host():
    """Meta tensors have no values to read, and refuse to be mixed with the CPU's."""
    forward_pass = start(MODELS["hybrid"], device="meta").forward_pass
    token = torch.zeros(1, dtype=torch.int64, device="meta")
    assert forward_pass.run(token, token, forward_pass.empty_caches(64)).shape == (1, 267)
