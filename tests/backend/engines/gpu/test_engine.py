import numpy as np
import pytest
import torch

from backend.engines.checkpoint import list_weights
from backend.engines.gpu import operations, weights
from backend.engines.protocol import keep_common_prefix
from tests.support.errors import refused
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE, read_weights
from tests.support.models import load_engine, relative_error, save_tiny_model, true_logits

TOKENS = np.random.default_rng(0).integers(1, 256, 300).tolist()
# Single tokens are replays: before a sliding window fills, after it, and on both sides of a span's end.
ENDS = [1, 2, 3, 35, 36, 37, 38, 39, 254, 255, 256, 257, 258, 290, 291]


def in_steps(engine):
    return np.stack([engine.extend(TOKENS[len(engine.tokens) : end]) for end in ENDS])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_matches_transformers(tmp_path, build, family):
    kind, changes = FAMILIES[family]
    folder = save_tiny_model(tmp_path, kind, dtype=torch.bfloat16, **changes)
    expected = true_logits(folder, TOKENS)[np.array(ENDS) - 1]
    assert abs(in_steps(build(folder, torch.float32)) - expected).max() < 0.001 * expected.std()
    assert relative_error(in_steps(build(folder, torch.bfloat16)), expected) < 0.02
    assert relative_error(in_steps(build(folder, torch.bfloat16, int8=True)), expected) < 0.035


def test_int8_equals_the_reference_engines_in_slabs_of_any_size(tiny_folder, build, monkeypatch):
    monkeypatch.setattr(weights, "_SLAB_ELEMENTS", 1)
    monkeypatch.setattr(operations, "_UNPACKED_ELEMENTS", 1)
    monkeypatch.setattr(operations, "_SCORE_ELEMENTS", 20_000)
    expected = in_steps(load_engine(tiny_folder, int8=True, device=DEVICE))
    assert relative_error(in_steps(build(tiny_folder, torch.float32, int8=True)), expected) < 0.015


@pytest.mark.parametrize("int8", [False, True])
def test_a_step_touches_nothing_on_the_host(tiny_folder, build, int8):
    """Meta tensors have no values to read, and refuse to be mixed with the CPU's."""
    engine = build(tiny_folder, torch.bfloat16, int8, device="meta")
    token = torch.zeros(1, dtype=torch.int64, device="meta")
    caches = [torch.zeros(256, 2, 2, 12, dtype=torch.bfloat16, device="meta")] * 2
    assert engine.network.forward(token, token, caches).shape == (267,)


def test_an_edit_gives_the_logits_of_a_cold_start(tiny_folder, build):
    engine, edited = build(tiny_folder, torch.float32), [*TOKENS[:130], 7]
    cold = engine.extend(edited)
    engine.crop(0)
    engine.extend(TOKENS)
    assert keep_common_prefix(engine, edited) == 130
    assert relative_error(engine.extend([7]), cold) < 1e-4


def test_the_cache_grows_for_a_context_above_the_default(tiny_folder, build):
    expected = in_steps(build(tiny_folder, torch.float32))
    assert relative_error(in_steps(build(tiny_folder, torch.float32, capacity=37)), expected) < 1e-4


def test_a_broken_reply_does_not_spoil_the_next(tmp_path, build):
    folder = save_tiny_model(tmp_path, spoil=lambda net: net.model.embed_tokens.weight[9].fill_(torch.nan))
    engine = build(folder, torch.float32)
    assert np.isnan(engine.extend([1, 2, 3, 4, 9])).all()
    engine.crop(0)
    assert np.isfinite([engine.extend([1, 2]), engine.extend([3])]).all()


def test_running_out_of_memory_keeps_what_was_read(tiny_folder, build, monkeypatch):
    def no_memory(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    engine = build(tiny_folder, torch.float32)
    expected = engine.extend(TOKENS[:20])
    engine.crop(10)
    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(engine.network.operations, "activate", no_memory)
        engine.extend([1, 2, 3])
    assert relative_error(engine.extend(TOKENS[10:20]), expected) < 1e-4


def test_a_cache_that_cannot_grow_goes_back_to_its_first_size(tiny_folder, build, monkeypatch):
    engine = build(tiny_folder, torch.float32, capacity=64)
    expected, grants = engine.extend(TOKENS[:20]), iter([engine._empty_cache])

    def no_memory(_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(engine, "_empty_cache", lambda length: next(grants, no_memory)(length))
        engine.extend(TOKENS[20:])
    assert relative_error(engine.extend(TOKENS[len(engine.tokens) : 20]), expected) < 1e-4
    assert [len(cache) for cache in engine._caches] == [64, 64]


def test_keys_that_share_a_large_part_keep_their_differences(tiny_folder, build):
    torch.manual_seed(0)
    queries, cache = torch.randn(1, 6, 12).bfloat16(), torch.randn(50, 2, 2, 12).bfloat16()
    queries[..., 0], cache[:, 0, :, 0] = 40, 128
    found, expected = (
        build(tiny_folder, dtype).network.operations.attend(
            queries.to(dtype), torch.tensor([49]), cache.to(dtype), 0
        )
        for dtype in (torch.bfloat16, torch.float32)
    )
    assert relative_error(found.float(), expected) < 0.01


def test_a_token_outside_the_weights_never_reaches_the_device(tiny_folder, build):
    with refused("tokenizer"):
        build(tiny_folder, torch.float32).extend([267])


@pytest.mark.parametrize("int8", [False, True])
def test_the_stated_size_is_the_real_one(tiny_folder, int8):
    model, loaded = read_weights(tiny_folder, DEVICE, torch.bfloat16, int8)
    matrices = [part for matrix in loaded.matrices.values() for part in (matrix.values, matrix.scales)]
    held = sum(tensor.nbytes for tensor in [*matrices, *loaded.vectors.values()] if tensor is not None)
    assert held == weights.weight_bytes(list_weights(model), torch.bfloat16, int8)
