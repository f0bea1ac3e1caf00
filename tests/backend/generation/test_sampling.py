import numpy as np
import pytest
import torch
from transformers import MinPLogitsWarper, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from backend import Settings
from backend.generation.sampling import ClassicPenalties, Sampler, apply_penalty
from backend.loading.defaults import recommended_settings

LOGITS = np.random.default_rng(0).normal(0, 2, 20).astype(np.float32)


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "min_p"),
    [(1, 20, 1, 0), (0.5, 20, 1, 0), (2, 3, 1, 0), (1, 20, 0.7, 0), (1, 20, 1, 0.2), (1.5, 12, 0.9, 0.1)],
)
def test_the_distribution_is_that_of_transformers(temperature, top_k, top_p, min_p):
    scores = torch.tensor(LOGITS)[None]
    steps = TemperatureLogitsWarper(float(temperature)), TopKLogitsWarper(top_k), TopPLogitsWarper(top_p)
    for step in (*steps, MinPLogitsWarper(min_p)):
        scores = step(None, scores)
    expected = scores.softmax(-1)[0].numpy()
    sample = Sampler(Settings(temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, seed=1))
    found = np.bincount([sample(LOGITS) for _ in range(8000)], minlength=20) / 8000
    assert abs(found - expected).max() < 0.02
    assert not found[expected == 0].any()


@pytest.mark.parametrize(
    "edge", [{"temperature": 0}, {"temperature": 1e-320}, {"top_p": 0}, {"min_p": 1}, {"top_k": 1}]
)
def test_extreme_settings_are_greedy(edge):
    assert Sampler(Settings(**{"temperature": 1} | edge))(LOGITS) == LOGITS.argmax()


@pytest.mark.parametrize(("penalize_prompt", "first"), [(False, 4), (True, 0.5)])
def test_classic_penalties(penalize_prompt, first):
    settings = Settings(
        repetition_penalty=2, frequency_penalty=0.5, presence_penalty=1, penalize_prompt=penalize_prompt
    )
    penalties, logits = ClassicPenalties(settings, [0, 3], special={3}), np.array([4, 4, -4, 4], np.float32)
    for token in (1, 1, 2, 3):
        penalties.accept(token)
    apply_penalty(logits, penalties.penalty())
    assert logits.tolist() == [first, 0, -9.5, 4]


def test_a_models_own_recommendation_is_the_default():
    settings = recommended_settings({"do_sample": True, "temperature": 0.6, "top_p": 0.9, "top_k": -1})
    assert (settings.temperature, settings.top_p, settings.top_k, settings.min_p) == (0.6, 0.9, 50, None)
    assert recommended_settings({"do_sample": False}).temperature == 0


@pytest.mark.parametrize("top_k", [5, 300])
def test_top_k_in_a_large_vocabulary(top_k):
    logits = np.random.default_rng(0).normal(0, 1, 1000).astype(np.float32)
    sample = Sampler(Settings(temperature=10, top_k=top_k, seed=0))
    assert {sample(logits) for _ in range(15 * top_k)} == set(logits.argsort()[-top_k:])
