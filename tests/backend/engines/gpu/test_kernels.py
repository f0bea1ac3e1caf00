"""Each Triton kernel against its torch twin: on the GPU, or else in Triton's interpreter."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoConfig

from backend.engines.description import describe
from backend.engines.gpu.operations import Operations
from backend.engines.gpu.weights import Matrix
from backend.weights.formats.int8 import _quantize as quantize
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE
from tests.support.models import ODD_SIZES, relative_error, save_tiny_model, true_logits

FusedOperations = pytest.importorskip("backend.engines.gpu.fused").FusedOperations
DTYPE = torch.float16 if DEVICE == "cpu" else torch.bfloat16  # the interpreter has no bfloat16
MODEL = describe(AutoConfig.for_model("llama", **ODD_SIZES))


def twins(int8, **changes):
    torch.manual_seed(0)
    return [kind(replace(MODEL, **changes), DTYPE, int8) for kind in (FusedOperations, Operations)]


def noise(*shape, dtype=DTYPE):
    return torch.randn(*shape).to(DEVICE, dtype)


def assert_same(found, expected):
    rounding = 4 * torch.finfo(DTYPE).eps
    torch.testing.assert_close(found, expected, rtol=rounding, atol=rounding * expected.abs().max().item())


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize(
    ("hidden", "kind"),
    [(8, "plain"), (64, "first"), (72, "first"), (72, "normalized"), (1100, "plain"), (1100, "normalized")],
)
def test_add_and_normalize(int8, hidden, kind):
    fused, plain = twins(int8, hidden=hidden, residual_scale=0.5)
    stream, (norm, update_norm) = noise(3, hidden, dtype=torch.float32), noise(2, hidden, dtype=torch.float32)
    rest = None if kind == "first" else noise(3, hidden), update_norm if kind == "normalized" else None, norm
    copy = stream.clone()
    assert_same(fused.add_and_normalize(stream, *rest), plain.add_and_normalize(copy, *rest))
    torch.testing.assert_close(stream, copy)


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize(
    ("uses_gelu", "width"), [(False, 8), (True, 104), (False, 1024), (False, 1100), (True, 1100)]
)
def test_activate(int8, uses_gelu, width):
    fused, plain = twins(int8, uses_gelu=uses_gelu, intermediate=width)
    inputs = 3 * noise(2, 2 * width)
    assert_same(fused.activate(inputs), plain.activate(inputs))


@pytest.mark.parametrize("tokens", [1, 2, 70, 129])
@pytest.mark.parametrize(
    ("outputs", "width", "has_bias"), [(1, 64, False), (67, 192, True), (9, 2112, False)]
)
def test_int8_products(tokens, outputs, width, has_bias):
    fused, plain = twins(True)
    bias = noise(outputs, dtype=torch.float32) if has_bias else None
    arguments = noise(tokens, width), Matrix(*quantize(noise(outputs, width))), bias
    assert_same(fused.multiply(*arguments), plain.multiply(*arguments))


def test_every_int8_value_is_unpacked_exactly():
    values = torch.arange(-128, 128, dtype=torch.int8, device=DEVICE)[None]
    assert twins(True)[0].unpack(values, torch.ones(1, device=DEVICE)).equal(values.to(DTYPE))


@pytest.mark.parametrize("sizes", [(6, 2, 12), (2, 2, 64), (7, 1, 80)])
@pytest.mark.parametrize(("half", "has_norms"), [(0, False), (0, True), (4, True), (None, False)])
def test_store(sizes, half, has_norms):
    heads, key_heads, size = sizes
    fused, plain = twins(False, heads=heads, key_heads=key_heads, head_size=size)
    turns = None if half is None else noise(3, 2 * half or size, dtype=torch.float32)
    norms = tuple(noise(2, size, dtype=torch.float32)) if has_norms else (None, None)
    arguments = noise(3, (heads + 2 * key_heads) * size), torch.arange(5, 8, device=DEVICE), turns, norms
    copy = (cache := noise(9, 2, key_heads, size)).clone()
    assert_same(fused.store(*arguments, cache), plain.store(*arguments, copy))
    assert_same(cache, copy)


@pytest.mark.parametrize(
    ("tokens", "length", "window", "cap", "sizes"),
    [
        (1, 1, 0, 0, (6, 2, 12)),
        (1, 65, 0, 2, (2, 1, 80)),
        (1, 2100, 0, 0, (20, 1, 16)),  # several rounds in each split, and more heads than a tile has rows
        (1, 300, 130, 0, (1, 1, 256)),
        (2, 2, 0, 0, (2, 2, 64)),
        (50, 200, 0, 2, (6, 2, 12)),
        (150, 170, 5, 0, (1, 1, 32)),  # rows that see no key in a whole round
    ],
)
@pytest.mark.parametrize("int8", [False, True])
def test_attention_reads_only_the_length_in_use(tokens, length, window, cap, sizes, int8):
    heads, key_heads, size = sizes
    small = replace(MODEL.ropes[0], frequencies=np.ones(2))
    fused, plain = twins(
        int8, heads=heads, key_heads=key_heads, head_size=size, attention_cap=cap, ropes=[small]
    )
    queries, positions = noise(tokens, heads, size), torch.arange(length - tokens, length, device=DEVICE)
    cache = noise(length + 70, 2, key_heads, size)
    cache[length:] = torch.nan
    expected = plain.attend(queries, positions, cache[:length], window)
    assert_same(fused.attend(queries, positions, cache, window), expected)


@pytest.mark.parametrize(("family", "int8"), [("gemma3", True), ("llama with biases", True), ("phi3", False)])
def test_the_kernels_together_match_transformers(tmp_path, build, family, int8):
    kind, changes = FAMILIES[family]
    folder, tokens = save_tiny_model(tmp_path, kind, **changes), list(range(1, 43))
    engine, expected = build(folder, DTYPE, int8, FusedOperations), true_logits(folder, tokens)
    found = np.stack([engine.extend(tokens[len(engine.tokens) : end]) for end in (40, 41, 42)])
    assert relative_error(found, expected[-3:]) < 0.035
