import numpy as np
import pytest
import torch

from backend.engines.protocol import keep_common_prefix
from tests.support.errors import refused
from tests.support.models import load_engine, relative_error, save_tiny_model, true_logits

TOKENS = np.random.default_rng(0).integers(1, 256, 40).tolist()
NO_GROUPS = {"num_key_value_heads": "unset"}
ARCHITECTURES = {
    "llama": {"tie_word_embeddings": True},
    "mistral": {"sliding_window": 8},
    "gemma3_text": {
        "sliding_window": 8,
        "head_dim": 16,
        "layer_types": ["sliding_attention", "full_attention"],
    },
    "mixtral": {"num_local_experts": 2},
    "gpt2": NO_GROUPS,
    "gpt_neox": NO_GROUPS,
    "opt": NO_GROUPS | {"ffn_dim": 104, "word_embed_proj_dim": 40},
    "bloom": NO_GROUPS,
    "falcon": NO_GROUPS,
    "phi": {"partial_rotary_factor": 0.5},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "mamba": {"intermediate_size": "unset"},
}
RECURRENT = {"lfm2", "mamba"}


@pytest.mark.parametrize("int8", [False, True], ids=["float", "int8"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_reading_in_steps_and_editing_matches_transformers(tmp_path, kind, int8):
    folder = save_tiny_model(tmp_path, kind, **ARCHITECTURES[kind])
    engine, expected = load_engine(folder, int8), true_logits(folder, TOKENS)
    tolerance = 0.06  # bfloat16, where the CPU has it, errs about as much as int8
    for end in (11, 12, 30, 31):
        assert relative_error(engine.extend(TOKENS[len(engine.tokens) : end]), expected[end - 1]) < tolerance
    edited = [*TOKENS[:20], 7, 8]
    assert keep_common_prefix(engine, edited) == (0 if kind in RECURRENT else 20)
    assert (
        relative_error(engine.extend(edited[len(engine.tokens) :]), true_logits(folder, edited)[-1])
        < tolerance
    )


def test_running_out_of_memory_leaves_the_engine_usable(tmp_path, monkeypatch):
    def no_memory(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    engine = load_engine(save_tiny_model(tmp_path, "gpt2", **NO_GROUPS), int8=False)
    expected = engine.extend(TOKENS)
    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(torch.nn.functional, "linear", no_memory)
        engine.extend([1])
    assert engine.tokens == []
    np.testing.assert_array_equal(engine.extend(TOKENS), expected)


@pytest.mark.parametrize("int8", [False, True], ids=["float", "int8"])
@pytest.mark.parametrize(
    "device",
    [
        pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")),
        pytest.param(
            "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no Apple GPU")
        ),
    ],
)
def test_on_a_gpu(tiny_folder, device, int8):
    engine = load_engine(tiny_folder, int8, device)
    engine.extend(TOKENS[:-1])
    assert relative_error(engine.extend(TOKENS[-1:]), true_logits(tiny_folder, TOKENS)[-1]) < 0.06
