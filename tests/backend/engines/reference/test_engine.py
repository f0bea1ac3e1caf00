import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from backend.engines.protocol import keep_common_prefix
from backend.loading import hardware
from backend.loading.info import LoadOptions
from backend.loading.load import load_local
from backend.progress import Reporter
from tests.support.errors import refused
from tests.support.families import FAMILIES
from tests.support.kinds import save_kind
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
    "gpt_oss": FAMILIES["gpt-oss"][1],  # its experts are transposed, and have biases
    "granitemoe": FAMILIES["granite moe"][1],
    "olmo": {},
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


@pytest.mark.parametrize("number_format", ["float32", "bfloat16", "int8"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_reading_in_steps_and_editing_matches_transformers(tmp_path, monkeypatch, kind, number_format):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: number_format == "bfloat16")
    folder = save_tiny_model(tmp_path, kind, **ARCHITECTURES[kind])
    engine = load_engine(folder, number_format == "int8")
    expected = true_logits(folder, TOKENS)
    tolerance = 0.001 if number_format == "float32" else 0.06
    for end in (11, 12, 30, 31):
        assert relative_error(engine.extend(TOKENS[len(engine.tokens) : end]), expected[end - 1]) < tolerance
    edited = [*TOKENS[:20], 7, 8]
    assert keep_common_prefix(engine, edited) == (0 if kind in RECURRENT else 20)
    found = engine.extend(edited[len(engine.tokens) :])
    assert relative_error(found, true_logits(folder, edited)[-1]) < tolerance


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


@pytest.mark.parametrize("kind", ["olmoe", "deepseek_v3", "gpt_oss"])
def test_experts_shrink_in_int8_and_a_token_reads_only_its_own(tmp_path, kind):
    folder = save_kind(tmp_path, kind, intermediate_size=512, moe_intermediate_size=512)
    parameters = sum(tensor.numel() for tensor in load_file(folder / "model.safetensors").values())
    info = load_local(str(folder), LoadOptions("cpu", int8=True, allow_fast=False), Reporter()).info
    assert info.weight_bytes < 1.9 * parameters  # rows of 72 are padded to 128
    assert 0.4 < info.active_weight_bytes / info.weight_bytes < 0.8
