"""Each Triton kernel against its torch twin: on the GPU, or else in Triton's interpreter."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from backend.architectures.architecture import Clamping, Linear, QueryGrowth, RmsNorm, SharedExpert
from backend.architectures.tensors import Matrix
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    AddSharedExpert,
    ApplyDeltaRule,
    Attend,
    Convolve,
    Embed,
    EmbedPerLayer,
    GateLayerInput,
    MixExperts,
    ResidualUpdate,
    StoreKeysAndValues,
)
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.engines.twin.planes import PlaneFormat
from backend.engines.twin.weights import Weights, read_weights
from backend.weights.formats.blocks import BLOCK_FORMATS
from backend.weights.formats.floats import float_format_of
from backend.weights.formats.format import EncodedRows, same_format
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mixed import format_of_parts, sections_of
from backend.weights.formats.mxfp4 import MXFP4
from tests.support.blocks import random_rows
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE, needs_gpu
from tests.support.mixed_model import random_checkpoint
from tests.support.models import relative_error, save_tiny_model, true_logits
from tests.support.modern_model import Maker, modern_architecture
from tests.support.twin import twin_logits

FusedOperations = pytest.importorskip("backend.engines.gpu.fused").FusedOperations
int8_kernels = pytest.importorskip("backend.engines.gpu.kernels.int8")
routing_kernels = pytest.importorskip("backend.engines.gpu.kernels.routing")
DTYPE = torch.float16 if DEVICE == "cpu" else torch.bfloat16  # the interpreter has no bfloat16
FLOATS = float_format_of(DTYPE)
CLAMPING = Clamping(slope=1.702, limit=1.5)

in_each_format = pytest.mark.parametrize("format", [FLOATS, INT8], ids=["floats", "int8"])
in_each_format_of_experts = pytest.mark.parametrize(
    "format", [FLOATS, INT8, MXFP4], ids=["floats", "int8", "mxfp4"]
)
PACKED = {name: PlaneFormat(format) for name, format in BLOCK_FORMATS.items()} | {"MXFP4": MXFP4}


def on_gpu(*values):
    """A case in the sizes of a published model, for which the interpreter is too slow."""
    return pytest.param(*values, marks=needs_gpu)


class Twins:
    """The kernels and their twin, over random weights that a test makes up as it needs them."""

    def __init__(self):
        self.weights = Weights(torch.device(DEVICE), {}, {}, {})
        self.make = Maker()
        self.fused = FusedOperations(self.weights, DTYPE)
        self.plain = TorchOperations(self.weights, DTYPE)

    def fill(self, part, format=FLOATS):
        """Gives numbers to all weights of a part of a model."""
        for weight in part.weights():
            if isinstance(weight, Matrix):
                self._fill_matrix(weight, FLOATS if weight.stays_float else format)
            else:
                self.weights.vectors[weight] = noise(weight.rows, dtype=torch.float32)
        return part

    def matrix(self, format, columns, rows=1):
        return self.fill(self.make.linear([rows], columns), format).weight

    def vector(self, size):
        vector = self.make.vector(size)
        self.weights.vectors[vector] = noise(size, dtype=torch.float32)
        return vector

    def norm(self, size, epsilon=1e-6):
        return RmsNorm(self.vector(size), epsilon)

    def attention(self, sizes, **options):
        return self.make.attention(*sizes, **{"query_norm": None, "key_norm": None} | options)

    def mix(self, matrix, part_formats):
        format = format_of_parts(matrix, part_formats)
        for section in sections_of(matrix, format):
            self._fill_matrix(section.matrix, section.format)
        self.weights.formats[matrix] = format

    def _fill_matrix(self, matrix, format):
        rows = format.empty(matrix.rows, matrix.columns, DEVICE)
        for first_row in range(0, matrix.rows, matrix.rows_per_expert):
            expert = random_matrix(format, matrix.rows_per_expert, matrix.columns)
            rows[first_row : first_row + len(expert)] = expert
        self.weights.formats[matrix] = format
        self.weights.matrices[matrix] = rows


def random_matrix(format, rows, columns):
    spread = columns**-0.5
    if not isinstance(format, PlaneFormat):
        return format.encode(noise(rows, columns) * spread)
    seed = int(torch.randint(2**31, ()))
    return format.from_blocks(random_rows(format.blocks, rows, columns, seed, spread).to(DEVICE))


@pytest.fixture
def twins():
    torch.manual_seed(0)
    return Twins()


def noise(*shape, dtype=DTYPE):
    return torch.randn(*shape, device=DEVICE).to(dtype)


def assert_same(found, expected):
    rounding = 4 * torch.finfo(DTYPE).eps
    torch.testing.assert_close(found, expected, rtol=rounding, atol=rounding * expected.abs().max().item())


@in_each_format
@pytest.mark.parametrize(
    ("hidden", "kind"),
    [(8, "plain"), (64, "first"), (72, "scaled"), (72, "normalized"), (1100, "plain"), (1100, "normalized")],
)
@pytest.mark.parametrize("has_norm", [True, False])
def test_add_and_normalize(twins, format, hidden, kind, has_norm):
    updates = {
        "first": None,
        "plain": ResidualUpdate(None, scale=0.5),
        "normalized": ResidualUpdate(twins.norm(hidden, epsilon=0.5), scale=0.5),
        "scaled": ResidualUpdate(None, scale=0.5, stream_scale=twins.vector(1)),
    }
    norm = twins.norm(hidden) if has_norm else None
    operation = AddAndNormalize(updates[kind], norm, feeds=twins.matrix(format, hidden))
    result = noise(3, hidden)
    residual = noise(3, hidden, dtype=torch.float32)
    twins_residual = residual.clone()
    found = twins.fused.add_and_normalize(operation, residual, result)
    assert_same(found, twins.plain.add_and_normalize(operation, twins_residual, result))
    torch.testing.assert_close(residual, twins_residual)


@in_each_format
@pytest.mark.parametrize(
    ("size", "options"),
    [
        (8, {}),
        (104, {"activation": "gelu_pytorch_tanh"}),
        (1024, {}),
        (1100, {"activation": "gelu_pytorch_tanh"}),
        (1100, {"has_output_gate": True}),
        (104, {"clamping": CLAMPING}),
    ],
)
def test_activate(twins, format, size, options):
    feed_forward = twins.make.dense(size, **options)
    operation = Activate(feed_forward, feeds=twins.matrix(format, size))
    gate_up = 3 * noise(2, feed_forward.gate_up.weight.rows)
    assert_same(twins.fused.activate(operation, gate_up), twins.plain.activate(operation, gate_up))


@pytest.mark.parametrize(("hidden", "has_norms"), [(72, False), (1100, True)])
def test_add_shared_expert(twins, hidden, has_norms):
    shared = SharedExpert(norm=twins.norm(hidden), feed_forward=twins.make.dense())
    if has_norms:
        shared = replace(shared, output_norm=twins.norm(hidden), experts_output_norm=twins.norm(hidden, 0.5))
    arguments = (AddSharedExpert(shared), noise(3, hidden), noise(3, hidden))
    assert_same(twins.fused.add_shared_expert(*arguments), twins.plain.add_shared_expert(*arguments))


@in_each_format
def test_per_layer_embeddings(twins, format):
    embeddings = twins.fill(modern_architecture().per_layer_embeddings, format)
    tokens = torch.tensor([5, 0, 266], device=DEVICE)
    arguments = (EmbedPerLayer(embeddings), tokens, noise(3, embeddings.table.columns))
    layer_inputs = twins.fused.embed_per_layer(*arguments)
    torch.testing.assert_close(layer_inputs, twins.plain.embed_per_layer(*arguments))

    feeds = twins.matrix(format, embeddings.size)
    arguments = (GateLayerInput(4, "gelu_pytorch_tanh", feeds), noise(3, embeddings.size), layer_inputs)
    assert_same(twins.fused.gate_layer_input(*arguments), twins.plain.gate_layer_input(*arguments))


@pytest.mark.parametrize("tokens", [1, 2, 70, 129])
@pytest.mark.parametrize(("rows", "columns", "has_bias"), [(1, 64, False), (67, 192, True), (9, 2112, False)])
def test_int8_products(twins, tokens, rows, columns, has_bias):
    linear = Linear(twins.matrix(INT8, columns, rows), twins.vector(rows) if has_bias else None)
    inputs = noise(tokens, columns)
    assert_same(twins.fused.multiply(linear, inputs), twins.plain.multiply(linear, inputs))


@pytest.mark.parametrize("name", PACKED)
def test_each_packed_format(twins, name):
    """One token reads the weights in place, and a prompt unpacks them."""
    table = twins.matrix(PACKED[name], columns=512, rows=8)
    for tokens in (1, 9):
        arguments = (Linear(table), noise(tokens, table.columns))
        assert_same(twins.fused.multiply(*arguments), twins.plain.multiply(*arguments))

    arguments = (Embed(table, scale=3.0), torch.tensor([7, 0], device=DEVICE))
    torch.testing.assert_close(twins.fused.embed(*arguments), twins.plain.embed(*arguments))


@pytest.mark.parametrize(
    ("name", "tokens", "rows", "columns"),
    [
        ("Q4_0", 2, 1, 32),
        ("Q8_0", 1, 11, 96),  # tiles that overlap
        ("Q4_K", 1, 3, 4352),  # several rounds along a row
        ("Q5_0", 9, 3, 1056),
        ("MXFP4", 2, 5, 1056),
        *[on_gpu(name, tokens, 4096, 14_336) for name in PACKED for tokens in (1, 8, 512)],
    ],
)
def test_packed_products_in_any_size(twins, name, tokens, rows, columns):
    linear = Linear(twins.matrix(PACKED[name], columns, rows), twins.vector(rows))
    inputs = noise(tokens, columns)
    assert_same(twins.fused.multiply(linear, inputs), twins.plain.multiply(linear, inputs))


@pytest.mark.parametrize("size", [2.0**-12, 2.0**12])
def test_a_packed_product_keeps_small_and_large_inputs(twins, size):
    arguments = (Linear(twins.matrix(PACKED["Q6_K"], columns=256, rows=8)), noise(1, 256) * size)
    assert_same(twins.fused.multiply(*arguments), twins.plain.multiply(*arguments))


@pytest.mark.parametrize("tokens", [1, 9])
def test_a_product_with_a_mixed_matrix(twins, tokens):
    linear = twins.fill(twins.make.linear([8, 8, 3, 5, 2], columns=256, bias=True))
    twins.mix(linear.weight, [PACKED["Q4_K"], PACKED["Q4_K"], INT8, MXFP4, FLOATS])
    inputs = noise(tokens, 256)
    assert_same(twins.fused.multiply(linear, inputs), twins.plain.multiply(linear, inputs))


def test_every_int8_value_is_unpacked_exactly():
    values = torch.arange(-128, 128, dtype=torch.int8, device=DEVICE)[None]
    rows = EncodedRows(values, scales=torch.ones(1, device=DEVICE))
    assert int8_kernels.unpack(rows, DTYPE).equal(values.to(DTYPE))


@pytest.mark.parametrize("sizes", [(6, 2, 12), (2, 2, 64), (7, 1, 80), on_gpu((16, 2, 512))])
@pytest.mark.parametrize(
    ("rope_size", "norms", "options"),
    [
        ("whole", [], {}),
        ("whole", ["query_norm", "key_norm", "value_norm"], {"window": 4}),
        (8, ["query_norm", "key_norm"], {"has_output_gate": True}),
        (8, ["query_norm"], {"cache_of": 0}),
        (None, [], {"query_growth": QueryGrowth(rate=0.3, period=3)}),
        (None, ["key_norm"], {}),
    ],
)
def test_store_keys_and_values(twins, sizes, rope_size, norms, options):
    _, kv_heads, head_size = sizes
    epsilons = {"query_norm": 1e-6, "key_norm": 0.5, "value_norm": 2.0}
    head_norms = {name: twins.norm(head_size, epsilons[name]) for name in norms}
    attention = twins.attention(sizes, **head_norms, **options)
    operation = StoreKeysAndValues(attention, cache_layer=0)
    qkv = noise(3, attention.qkv.weight.rows)
    positions = torch.arange(5, 8, device=DEVICE)
    rope_size = head_size if rope_size == "whole" else rope_size
    rope_table = noise(3, rope_size, dtype=torch.float32) if rope_size else None
    cache = noise(7 if attention.window else 9, 2, kv_heads, head_size)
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
        (3, 40, None, None, (2, 1, 512)),
        (50, 200, None, 2, (6, 2, 12)),
        (150, 170, 5, None, (1, 1, 32)),  # rows that see no key in a whole round
        on_gpu(1, 5000, None, None, (16, 2, 512)),
        on_gpu(700, 5000, None, None, (16, 2, 512)),
        on_gpu(700, 5000, None, None, (16, 4, 256)),
    ],
)
@in_each_format
def test_attention_reads_only_the_length_in_use(twins, tokens, length, window, cap, sizes, format):
    heads, kv_heads, head_size = sizes
    attention = twins.attention(sizes, window=window, score_cap=cap)
    operation = Attend(attention, cache_layer=0, feeds=twins.matrix(format, heads * head_size))
    queries = noise(tokens, heads, head_size)
    positions = torch.arange(length - tokens, length, device=DEVICE)
    cache = noise(length + 70, 2, kv_heads, head_size)
    cache[length:] = torch.nan
    expected = twins.plain.attend(operation, queries, positions, cache[:length])
    assert_same(twins.fused.attend(operation, queries, positions, cache), expected)


@pytest.mark.parametrize(
    ("tokens", "length", "window", "slots", "sizes"),
    [
        (1, 3, 70, 71, (6, 2, 12)),
        (1, 300, 70, 71, (6, 2, 12)),
        (30, 430, 100, 130, (6, 2, 12)),
        (4, 23, 3, 7, (2, 1, 32)),  # a ring that is shorter than a tile of keys
        on_gpu(1, 9000, 128, 2176, (64, 8, 64)),
        on_gpu(2048, 9000, 128, 2176, (64, 8, 64)),
        on_gpu(512, 9000, 1024, 1536, (16, 8, 256)),
    ],
)
@in_each_format
def test_attention_in_a_ring_with_sinks_and_gates(twins, tokens, length, window, slots, sizes, format):
    heads, kv_heads, head_size = sizes
    attention = twins.attention(sizes, window=window, sinks=twins.vector(heads), has_output_gate=True)
    twins.weights.vectors[attention.sinks] += 3  # or they would count for little beside so many keys
    arguments = (
        Attend(attention, cache_layer=0, feeds=twins.matrix(format, heads * head_size)),
        noise(tokens, heads, head_size),
        torch.arange(length - tokens, length, device=DEVICE),
        noise(slots, 2, kv_heads, head_size),
        noise(tokens, attention.qkv.weight.rows),
    )
    assert_same(twins.fused.attend(*arguments), twins.plain.attend(*arguments))


@pytest.mark.parametrize("tokens", [1, 9])
@pytest.mark.parametrize(
    ("total", "per_token", "vectors", "options"),
    [
        (1, 1, [], {}),
        (5, 5, [], {"normalizes": False}),
        (7, 3, ["expert_scales"], {"bias": True}),
        (20, 4, ["selection_bias"], {"scoring": "sigmoid", "scale": 2.5}),
        on_gpu(512, 10, [], {}),
    ],
)
def test_route(twins, tokens, total, per_token, vectors, options):
    router = twins.make.router(total, **{name: twins.make.vector(total) for name in vectors}, **options)
    experts = twins.make.experts(total, per_token, router=twins.fill(router))
    residual = noise(tokens, twins.make.hidden, dtype=torch.float32)
    chosen, shares = twins.fused.route(experts, residual)
    expected_chosen, expected_shares = twins.plain.route(experts, residual)
    assert chosen.tolist() == expected_chosen.tolist()
    torch.testing.assert_close(shares, expected_shares)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter's NumPy warns of NaN
def test_a_stream_that_has_overflowed_still_chooses_experts_that_exist(twins):
    experts = twins.fill(twins.make.experts(5, 3))
    chosen, _ = twins.fused.route(experts, torch.full((1, twins.make.hidden), torch.nan, device=DEVICE))
    assert chosen.tolist() == [[0, 1, 2]]


def test_each_expert_gets_its_choices_in_order():
    torch.manual_seed(0)
    chosen = torch.rand(50, 5, device=DEVICE).topk(3).indices.int()
    groups = chosen.new_empty(5, 50)
    sizes = chosen.new_empty(5)
    routing_kernels.group_by_expert[(5,)](chosen, groups, sizes, token_count=50, PER_TOKEN=3, BLOCK=32)
    for expert, (group, size) in enumerate(zip(groups, sizes, strict=True)):
        assert group[:size].tolist() == (chosen.flatten() == expert).nonzero().flatten().tolist()


def assert_experts_are_mixed_alike(twins, experts, tokens):
    operation = MixExperts(experts)
    residual = noise(tokens, twins.make.hidden, dtype=torch.float32)
    normalization = AddAndNormalize(None, None, feeds=experts.feed_forward.gate_up.weight)
    inputs = twins.plain.add_and_normalize(normalization, noise(*residual.shape), None)
    # Among thousands of choices, some are so close that the order of a sum decides them.
    twins.plain.route = twins.fused.route
    found = twins.fused.mix_experts(operation, residual, inputs)
    assert_same(found, twins.plain.mix_experts(operation, residual, inputs))
    if DEVICE != "cpu":
        assert found.equal(twins.fused.mix_experts(operation, residual, inputs))


@pytest.mark.parametrize(
    ("tokens", "hidden", "total", "per_token", "size", "options"),
    [
        (1, 72, 5, 3, 40, {"bias": True, "clamping": CLAMPING}),
        (2, 1100, 2, 1, 6, {}),  # several rounds along a row
        (9, 136, 11, 1, 70, {"bias": True, "clamping": CLAMPING}),  # experts that no token chooses
        *[on_gpu(tokens, 2048, 128, 8, 768, {}) for tokens in (1, 2048)],
        *[on_gpu(tokens, 2880, 32, 4, 2880, {"bias": True, "clamping": CLAMPING}) for tokens in (3, 500)],
        *[on_gpu(tokens, 2048, 512, 10, 512, {}) for tokens in (1, 300)],
    ],
)
@in_each_format_of_experts
def test_mix_experts(twins, format, tokens, hidden, total, per_token, size, options):
    twins.make.hidden = hidden
    experts = twins.fill(twins.make.experts(total, per_token, size, **options), format)
    assert_experts_are_mixed_alike(twins, experts, tokens)


@pytest.mark.parametrize(
    ("names", "tokens", "hidden", "total", "per_token", "size"),
    [
        (("Q4_0", "Q5_1", "Q8_0"), 1, 32, 3, 2, 32),
        (("Q4_0", "MXFP4", "Q5_0"), 9, 96, 3, 1, 32),
        (("Q4_K", "Q6_K", "IQ4_NL"), 9, 256, 2, 1, 32),
        *[on_gpu((name,) * 3, tokens, 2048, 32, 8, 768) for name in PACKED for tokens in (1, 300)],
    ],
)
def test_mix_packed_experts(twins, names, tokens, hidden, total, per_token, size):
    gate, up, down = (PACKED[name] for name in names)
    twins.make.hidden = hidden
    experts = twins.fill(twins.make.experts(total, per_token, size, bias=True))
    twins.mix(experts.feed_forward.gate_up.weight, [gate, up])
    twins.mix(experts.feed_forward.down.weight, [down])
    assert_experts_are_mixed_alike(twins, experts, tokens)


def test_a_card_without_tensor_cores_gets_the_same_results(twins):
    twins.fused._has_tensor_cores = False
    twins.make.hidden = 32
    assert_experts_are_mixed_alike(twins, twins.fill(twins.make.experts(1, 1, size=32), PACKED["Q4_0"]), 33)
    test_int8_products(twins, tokens=2, rows=3, columns=64, has_bias=True)
    test_attention_reads_only_the_length_in_use(twins, 20, 40, None, None, (1, 1, 16), FLOATS)
    test_apply_delta_rule(twins, FLOATS, tokens=9, sizes=(1, 1, 4, 8))


def test_an_expert_can_have_more_tokens_than_a_tile(twins):
    assert_experts_are_mixed_alike(twins, twins.fill(twins.make.experts(2, 2, size=8)), tokens=66)


@needs_gpu
@pytest.mark.parametrize("tokens", [1, 40])
def test_an_expert_can_lie_past_the_reach_of_32_bits(twins, tokens):
    twins.make.hidden = 4096
    router = twins.make.router(72, bias=True)
    experts = twins.fill(twins.make.experts(72, 2, size=4096, router=router), INT8)
    twins.weights.vectors[router.linear.bias][-2:] += 20
    assert experts.feed_forward.gate_up.weight.rows * 4096 > 2**31
    assert_experts_are_mixed_alike(twins, experts, tokens)


@pytest.mark.parametrize(
    ("tokens", "channels", "taps", "has_bias"),
    [
        (1, 72, 3, True),
        (2, 300, 4, False),
        (19, 72, 3, True),
        (12, 8, 11, False),  # a history that is longer than the usual tile
        on_gpu(1, 2048, 3, False),
        on_gpu(2048, 2048, 3, False),
    ],
)
@in_each_format
def test_convolve(twins, format, tokens, channels, taps, has_bias):
    convolution = twins.fill(twins.make.convolution(channels, taps, has_bias), format)
    operation = Convolve(convolution, cache_layer=0, feeds=convolution.output.weight)
    projected = noise(tokens, 3 * channels)
    history = noise(taps - 1, channels, dtype=torch.float32)
    twins_history = history.clone()
    found = twins.fused.convolve(operation, projected, history)
    assert_same(found, twins.plain.convolve(operation, projected, twins_history))
    torch.testing.assert_close(history, twins_history)


@pytest.mark.parametrize(
    ("tokens", "sizes"),
    [
        (1, (2, 6, 20, 12)),
        (2, (1, 3, 8, 100)),  # a head that lies in two blocks of the output
        (9, (2, 4, 20, 40)),
        *[(tokens, (2, 4, 4, 8, 4, True)) for tokens in (1, 9)],  # with the key heads tiled
        (33, (1, 3, 4, 8)),  # two chunks, and keys that are much alike
        *[on_gpu(tokens, (16, 32, 128, 128)) for tokens in (1, 3, 2048)],
    ],
)
@in_each_format
def test_apply_delta_rule(twins, format, tokens, sizes):
    net = twins.fill(twins.make.delta_net(*sizes), format)
    twins.weights.vectors[net.log_decay_rate][0] = -6  # it remembers all of the step
    twins.weights.vectors[net.time_step_bias][-1] = 100  # it forgets at once
    operation = ApplyDeltaRule(net, cache_layer=0, feeds=net.output.weight)
    projected = noise(tokens, net.projection.weight.rows)
    history = noise(len(net.taps) - 1, net.taps[0].rows, dtype=torch.float32)
    state = noise(net.value_heads, net.key_size, net.value_size, dtype=torch.float32)
    twins_history = history.clone()
    twins_state = state.clone()
    found = twins.fused.apply_delta_rule(operation, projected, history, state)
    assert_same(found, twins.plain.apply_delta_rule(operation, projected, twins_history, twins_state))
    assert history.equal(twins_history)
    rounding = 1e-4 if DEVICE == "cpu" else 3e-2  # tensor cores keep ten bits of a float32's fraction
    torch.testing.assert_close(state, twins_state, rtol=rounding, atol=rounding)


@pytest.mark.parametrize(("family", "int8"), [("gemma3", True), ("llama with biases", True), ("phi3", False)])
def test_the_kernels_together_match_transformers(tmp_path, build, family, int8):
    kind, changes = FAMILIES[family]
    folder = save_tiny_model(tmp_path, kind, **changes)
    tokens = list(range(1, 43))
    engine = build(folder, DTYPE, int8, FusedOperations)
    found = np.stack([engine.extend(tokens[len(engine.tokens) : end]) for end in (40, 41, 42)])
    assert relative_error(found, true_logits(folder, tokens)[-3:]) < 0.035


@pytest.mark.parametrize(
    ("format", "steps"), [(FLOATS, [2, 1]), on_gpu(INT8, [40, 9, 3, 1]), on_gpu(FLOATS, [40, 9, 3, 1])]
)
def test_the_kernels_together_match_the_twin_on_every_operation(format, steps):
    architecture = modern_architecture(every_expert=True)
    formats = same_format(architecture, format)
    checkpoint = random_checkpoint(architecture)
    weights = read_weights(architecture, formats, checkpoint, torch.device(DEVICE), lambda *_: None)
    forward_pass = ForwardPass(architecture, FusedOperations(weights, DTYPE))
    positions = torch.arange(sum(steps), device=DEVICE)  # they serve as the tokens too
    caches = forward_pass.empty_caches(len(positions))
    found = [forward_pass.run(step, step, caches, scored=len(step)) for step in positions.split(steps)]
    expected = twin_logits(architecture, formats, checkpoint, positions.tolist())
    assert relative_error(torch.cat(found).cpu().numpy(), expected) < 0.05
