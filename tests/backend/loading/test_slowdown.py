"""What a model on the reference engine says about its speed."""

import pytest

from backend import load_model
from backend.loading.slowdown import general_engine_note, slowdown_on_cpu
from tests.support.kinds import save_kind

HYBRID = {"num_hidden_layers": 16, "layer_types": (["linear_attention"] * 3 + ["full_attention"]) * 4}


@pytest.mark.parametrize(
    ("fields", "megabytes", "in_int8", "in_bfloat16"),
    [
        ({"num_hidden_layers": 30}, 135, 4.3, 5.7),
        ({"num_hidden_layers": 32}, 363, 2.6, 3.3),
        ({"num_hidden_layers": 24, "num_experts_per_tok": 8}, 432, 3.4, 3.3),
        (HYBRID, 1019, 2.1, 2.6),
    ],
    ids=["SmolLM2-135M", "SmolLM2-360M", "Granite MoE", "DeltaNet"],
)
def test_the_estimate_follows_the_measurements(fields, megabytes, in_int8, in_bfloat16):
    size = megabytes * 10**6
    assert slowdown_on_cpu(fields, True, size, size) == pytest.approx(in_int8, rel=0.15)
    assert slowdown_on_cpu(fields, False, 2 * size, 2 * size) == pytest.approx(in_bfloat16, rel=0.2)


@pytest.mark.parametrize(
    ("slowdown", "words"),
    [(1.01, "about 1.1 times"), (1.44, "about 1.4 times"), (3.4, "about 3 times"), (None, "several times")],
)
def test_the_figure_is_rounded(slowdown, words):
    assert f" {words} as long" in general_engine_note("it is odd", slowdown)


@pytest.mark.parametrize("int8", [False, True])
def test_a_model_says_why_and_how_much(tmp_path, int8):
    info = load_model(save_kind(tmp_path, "olmoe"), device="cpu", int8=int8).info
    assert info.notes == (
        "This model runs on the general engine because Caesura has no fast engine for its kind (olmoe). "
        "Writing takes about 5 times as long as it would on a fast engine.",
    )
