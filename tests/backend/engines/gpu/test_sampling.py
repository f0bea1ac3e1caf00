from random import Random

import numpy as np
import pytest
import torch

from backend import Settings
from backend.engines.gpu.sampling import sample
from backend.engines.protocol import Penalty
from backend.generation.sampling import Sampler, apply_penalty
from tests.support.errors import refused
from tests.support.gpu import DEVICE


def random_settings(random):
    return Settings(
        temperature=random.choice([0, 0.3, 1, 5]),
        top_k=random.choice([None, 0, 1, 7, 300, 9999]),
        top_p=random.choice([None, 0, 0.5, 0.95, 1]),
        min_p=random.choice([None, 0.05, 1]),
        seed=random.randrange(1000),
    )


def random_penalty(random):
    """Some of its tokens may lie past the end of the 400 logits."""
    tokens = random.sample(range(411), random.choice([0, 1, 8, 200]))
    return Penalty({token: random.uniform(-3, 12) for token in tokens}, random.uniform(0.5, 2))


def test_the_device_draws_the_token_that_the_host_would():
    for random in map(Random, range(100)):
        assert_same_draws(
            random_settings(random), [random_penalty(random) for _ in range(random.randrange(3))]
        )


def assert_same_draws(settings, penalties):
    host = Sampler(settings)
    device = Sampler(settings)
    random = np.random.default_rng(settings.seed)
    for logits in random.normal(0, 2, (5, 400)).astype(np.float32):
        found = sample(torch.tensor(logits, device=DEVICE), penalties, device.next_draw())
        for penalty in penalties:
            apply_penalty(logits, penalty)
        assert found == host(logits), (settings, penalties)


@pytest.mark.parametrize("top_k", [0, 1, 3])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_broken_logits_are_reported(top_k, bad):
    with refused("NaN"):
        draw = Sampler(Settings(temperature=1, top_k=top_k)).next_draw()
        sample(torch.tensor([1, 2, bad, 4, 5], device=DEVICE), [], draw)
