import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backend import Settings
from backend.engines.cuda.sampling import sample
from backend.engines.protocol import Penalty
from backend.generation.sampling import Sampler, lower
from tests.support.errors import refused
from tests.support.gpu import DEVICE

SETTINGS = st.builds(
    Settings,
    temperature=st.sampled_from([0, 0.3, 1, 5]),
    top_k=st.sampled_from([None, 0, 1, 7, 300, 9999]),
    top_p=st.sampled_from([None, 0, 0.5, 0.95, 1]),
    min_p=st.sampled_from([None, 0.05, 1]),
    seed=st.integers(0, 999),
)
PENALTIES = st.builds(Penalty, st.dictionaries(st.integers(0, 410), st.floats(-3, 12)), st.floats(0.5, 2))


@given(SETTINGS, st.lists(PENALTIES, max_size=2))
def test_the_device_draws_the_token_that_the_host_would(settings, penalties):
    host, device, random = Sampler(settings), Sampler(settings), np.random.default_rng(settings.seed)
    for logits in random.normal(0, 2, (5, 400)).astype(np.float32):
        found = sample(torch.tensor(logits, device=DEVICE), penalties, device.next_draw())
        for penalty in penalties:
            lower(logits, penalty)
        assert found == host(logits)


@pytest.mark.parametrize("top_k", [0, 1, 3])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_broken_logits_are_reported(top_k, bad):
    with refused("NaN"):
        draw = Sampler(Settings(temperature=1, top_k=top_k)).next_draw()
        sample(torch.tensor([1, 2, bad, 4, 5], device=DEVICE), [], draw)
