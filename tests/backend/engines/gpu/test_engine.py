import numpy as np
import pytest
import torch

from backend.engines.gpu import cache
from backend.engines.operations import Attend
from backend.engines.protocol import CacheSaver, Mark, keep_common_prefix
from backend.engines.twin import operations, weights
from backend.weights.memory import weight_bytes
from tests.support.errors import refused
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE, read_model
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
    caches = engine.forward_pass.empty_caches(256)
    assert engine.forward_pass.run(token, token, caches).shape == (1, 267)


def test_an_edit_gives_the_logits_of_a_cold_start(tiny_folder, build):
    engine = build(tiny_folder, torch.float32)
    edited = [*TOKENS[:130], 7]
    cold = engine.extend(edited)
    engine.rewind(Mark(0))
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
    engine.rewind(Mark(0))
    assert np.isfinite([engine.extend([1, 2]), engine.extend([3])]).all()


def test_running_out_of_memory_keeps_what_was_read(tiny_folder, build, monkeypatch):
    def no_memory(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    engine = build(tiny_folder, torch.float32)
    expected = engine.extend(TOKENS[:20])
    engine.rewind(engine.nearest_mark(10))
    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(engine.forward_pass.operations, "activate", no_memory)
        engine.extend([1, 2, 3])
    assert relative_error(engine.extend(TOKENS[10:20]), expected) < 1e-4


def test_a_cache_that_cannot_grow_goes_back_to_its_first_size(tiny_folder, build, monkeypatch):
    engine = build(tiny_folder, torch.float32, capacity=64)
    expected = engine.extend(TOKENS[:20])
    grants = iter([cache._resized])  # there is memory for one layer

    def no_memory(old, slots):
        if slots:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return old[:0]

    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(cache, "_resized", lambda *arguments: next(grants, no_memory)(*arguments))
        engine.extend(TOKENS[20:])
    assert relative_error(engine.extend(TOKENS[len(engine.tokens) : 20]), expected) < 1e-4
    assert [len(layer) for layer in engine._cache.tensors.keys_and_values.values()] == [64, 64]


def test_a_restored_cache_goes_on_as_if_it_had_never_left(tiny_folder, build):
    engine = build(tiny_folder, torch.float32)
    assert isinstance(engine, CacheSaver)
    engine.extend(TOKENS[:30])
    size = engine.saved_cache_size()
    saved = engine.save_cache()
    assert engine.tokens == list(saved.tokens) == TOKENS[:30]
    copies = saved.contents[0].keys_and_values.values()
    assert size == saved.size == sum(copy.nbytes for copy in copies)
    assert {copy.device.type for copy in copies} == {"cpu"}
    expected = engine.extend([7])  # this captures the graph that the restored cache must serve

    engine.rewind(Mark(0))
    engine.extend(TOKENS[100:200])
    engine.restore_cache(saved)
    assert engine.tokens == TOKENS[:30]
    assert not any(layer[30:].any() for layer in engine._cache.tensors.keys_and_values.values())
    assert np.array_equal(engine.extend([7]), expected)


def test_a_cache_that_had_grown_is_restored_after_it_was_dropped(tiny_folder, build, monkeypatch):
    def no_memory(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    engine = build(tiny_folder, torch.float32, capacity=16)
    engine.extend(TOKENS[:30])
    saved = engine.save_cache()
    expected = engine.extend([7])
    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(engine.forward_pass.operations, "activate", no_memory)
        engine.extend([1, 2, 3])
    assert engine.save_cache().tokens == ()

    engine.restore_cache(saved)
    assert relative_error(engine.extend([7]), expected) < 1e-4


def test_keys_that_share_a_large_part_keep_their_differences(tiny_folder, build):
    torch.manual_seed(0)
    queries = torch.randn(1, 6, 12).bfloat16()
    keys_and_values = torch.randn(50, 2, 2, 12).bfloat16()
    queries[..., 0] = 40
    keys_and_values[:, 0, :, 0] = 128

    def attend_in(dtype):
        forward_pass = build(tiny_folder, dtype, device="cpu").forward_pass
        attention = forward_pass.architecture.layers[0].mixer
        operation = Attend(attention, cache_layer=0, feeds=attention.output.weight)
        return forward_pass.operations.attend(
            operation, queries.to(dtype), torch.tensor([49]), keys_and_values.to(dtype)
        )

    found = attend_in(torch.bfloat16)
    expected = attend_in(torch.float32)
    assert relative_error(found.float(), expected) < 0.01


def test_a_token_outside_the_weights_never_reaches_the_device(tiny_folder, build):
    with refused("tokenizer"):
        build(tiny_folder, torch.float32).extend([267])


@pytest.mark.parametrize("int8", [False, True])
def test_the_stated_size_is_the_real_one(tiny_folder, int8):
    architecture, loaded = read_model(tiny_folder, DEVICE, torch.bfloat16, int8)
    matrices = [part for matrix in loaded.matrices.values() for part in (matrix.values, matrix.scales)]
    held = sum(tensor.nbytes for tensor in [*matrices, *loaded.vectors.values()] if tensor is not None)
    assert held == weight_bytes(architecture, loaded.formats, in_panels=False)
