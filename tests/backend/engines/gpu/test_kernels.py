"""Each Triton kernel against its torch twin: on the GPU, or else in Triton's interpreter."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from transformers import AutoConfig

from backend.architectures.architecture import Linear, RmsNorm
from backend.architectures.describe import describe
from backend.architectures.tensors import Matrix, Part, TensorName, Vector
from backend.engines.operations import Activate, AddAndNormalize, Attend, ResidualUpdate, StoreKeysAndValues
from backend.engines.twin.operations import TorchOperations
from backend.engines.twin.weights import Weights
from backend.weights.formats.floats import float_format_of
from backend.weights.formats.format import EncodedRows
from backend.weights.formats.int8 import INT8
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE
from tests.support.models import ODD_SIZES, relative_error, save_tiny_model, true_logits

FusedOperations = pytest.importorskip("backend.engines.gpu.fused").FusedOperations
int8_kernels = pytest.importorskip("backend.engines.gpu.kernels.int8")
DTYPE = torch.float16 if DEVICE == "cpu" else torch.bfloat16  # the interpreter has no bfloat16
LAYER = describe(AutoConfig.for_model("llama", **ODD_SIZES).to_dict()).layers[0]

in_each_format = pytest.mark.parametrize("format", [float_format_of(DTYPE), INT8], ids=["floats", "int8"])


class Twins:
    """The kernels and their twin, over random weights that a test makes up as it needs them."""

    def __init__(self):
        self._weights = Weights(torch.device(DEVICE), {}, {}, {})
        self._numbers = count()
        self.fused = FusedOperations(self._weights, DTYPE)
        self.plain = TorchOperations(self._weights, DTYPE)

    def matrix(self, format, columns, rows=1):
        matrix = Matrix(self._parts(rows), columns)
        self._weights.formats[matrix] = format
        self._weights.matrices[matrix] = format.encode(noise(rows, columns))
        return matrix

    def vector(self, size):
        vector = Vector(self._parts(size))
        self._weights.vectors[vector] = noise(size, dtype=torch.float32)
        return vector

    def norm(self, size, epsilon=1e-6):
        return RmsNorm(self.vector(size), epsilon)

    def _parts(self, rows):
        name = f"tensor {next(self._numbers)}"
        return (Part(TensorName(name, name), rows),)


@pytest.fixture
def twins():
    torch.manual_seed(0)
    return Twins()


def noise(*shape, dtype=DTYPE):
    return torch.randn(*shape).to(DEVICE, dtype)


def attention_of(sizes, **changes):
    heads, kv_heads, head_size = sizes
    return replace(LAYER.mixer, heads=heads, kv_heads=kv_heads, head_size=head_size, **changes)


def assert_same(found, expected):
    rounding = 4 * torch.finfo(DTYPE).eps
    torch.testing.assert_close(found, expected, rtol=rounding, atol=rounding * expected.abs().max().item())


@in_each_format
@pytest.mark.parametrize(
    ("hidden", "kind"),
    [(8, "plain"), (64, "first"), (72, "first"), (72, "normalized"), (1100, "plain"), (1100, "normalized")],
)
def test_add_and_normalize(twins, format, hidden, kind):
    updates = {
        "first": None,
        "plain": ResidualUpdate(None, scale=0.5),
        "normalized": ResidualUpdate(twins.norm(hidden, epsilon=0.5), scale=0.5),
    }
    operation = AddAndNormalize(updates[kind], twins.norm(hidden), feeds=twins.matrix(format, hidden))
    result = noise(3, hidden)
    residual = noise(3, hidden, dtype=torch.float32)
    twins_residual = residual.clone()
    found = twins.fused.add_and_normalize(operation, residual, result)
    assert_same(found, twins.plain.add_and_normalize(operation, twins_residual, result))
    torch.testing.assert_close(residual, twins_residual)


@in_each_format
@pytest.mark.parametrize(
    ("activation", "size"),
    [("silu", 8), ("gelu_pytorch_tanh", 104), ("silu", 1024), ("silu", 1100), ("gelu_pytorch_tanh", 1100)],
)
def test_activate(twins, format, activation, size):
    feed_forward = replace(LAYER.feed_forward, activation=activation, size=size)
    operation = Activate(feed_forward, feeds=twins.matrix(format, size))
    gate_up = 3 * noise(2, 2 * size)
    assert_same(twins.fused.activate(operation, gate_up), twins.plain.activate(operation, gate_up))


@pytest.mark.parametrize("tokens", [1, 2, 70, 129])
@pytest.mark.parametrize(("rows", "columns", "has_bias"), [(1, 64, False), (67, 192, True), (9, 2112, False)])
def test_int8_products(twins, tokens, rows, columns, has_bias):
    linear = Linear(twins.matrix(INT8, columns, rows), twins.vector(rows) if has_bias else None)
    inputs = noise(tokens, columns)
    assert_same(twins.fused.multiply(linear, inputs), twins.plain.multiply(linear, inputs))


def test_every_int8_value_is_unpacked_exactly():
    values = torch.arange(-128, 128, dtype=torch.int8, device=DEVICE)[None]
    rows = EncodedRows(values, scales=torch.ones(1, device=DEVICE))
    assert int8_kernels.unpack(rows, DTYPE).equal(values.to(DTYPE))


@pytest.mark.parametrize("sizes", [(6, 2, 12), (2, 2, 64), (7, 1, 80)])
@pytest.mark.parametrize(
    ("rope_size", "norms"),
    [
        ("whole", []),
        ("whole", ["query_norm", "key_norm"]),
        (8, ["query_norm", "key_norm"]),
        (None, []),
        (None, ["key_norm"]),
    ],
)
def test_store_keys_and_values(twins, sizes, rope_size, norms):
    heads, kv_heads, head_size = sizes
    epsilons = {"query_norm": 1e-6, "key_norm": 0.5}
    attention = attention_of(sizes, **{name: twins.norm(head_size, epsilons[name]) for name in norms})
    operation = StoreKeysAndValues(attention, cache_layer=0)
    qkv = noise(3, (heads + 2 * kv_heads) * head_size)
    positions = torch.arange(5, 8, device=DEVICE)
    rope_size = head_size if rope_size == "whole" else rope_size
    rope_table = noise(3, rope_size, dtype=torch.float32) if rope_size else None
    cache = noise(9, 2, kv_heads, head_size)
    twins_cache = cache.clone()
    found = twins.fused.store_keys_and_values(operation, qkv, positions, rope_table, cache)
    assert_same(found, twins.plain.store_keys_and_values(operation, qkv, positions, rope_table, twins_cache))
    assert_same(cache, twins_cache)


@pytest.mark.parametrize(
    ("tokens", "length", "window", "cap", "sizes"),
    [
        (1, 1, None, None, (6, 2, 12)),
        (1, 65, None, 2, (2, 1, 80)),
        (1, 2100, None, None, (20, 1, 16)),  # several rounds in a split, and more heads than a tile has rows
        (1, 300, 130, None, (1, 1, 256)),
        (2, 2, None, None, (2, 2, 64)),
        (50, 200, None, 2, (6, 2, 12)),
        (150, 170, 5, None, (1, 1, 32)),  # rows that see no key in a whole round
    ],
)
@in_each_format
def test_attention_reads_only_the_length_in_use(twins, tokens, length, window, cap, sizes, format):
    heads, kv_heads, head_size = sizes
    attention = attention_of(sizes, window=window, score_cap=cap)
    operation = Attend(attention, cache_layer=0, feeds=twins.matrix(format, heads * head_size))
    queries = noise(tokens, heads, head_size)
    positions = torch.arange(length - tokens, length, device=DEVICE)
    cache = noise(length + 70, 2, kv_heads, head_size)
    cache[length:] = torch.nan
    expected = twins.plain.attend(operation, queries, positions, cache[:length])
    assert_same(twins.fused.attend(operation, queries, positions, cache), expected)


@pytest.mark.parametrize(("family", "int8"), [("gemma3", True), ("llama with biases", True), ("phi3", False)])
def test_the_kernels_together_match_transformers(tmp_path, build, family, int8):
    kind, changes = FAMILIES[family]
    folder = save_tiny_model(tmp_path, kind, **changes)
    tokens = list(range(1, 43))
    engine = build(folder, DTYPE, int8, FusedOperations)
    found = np.stack([engine.extend(tokens[len(engine.tokens) : end]) for end in (40, 41, 42)])
    assert relative_error(found, true_logits(folder, tokens)[-3:]) < 0.035
