"""The experts' kernels against the torch twin, in a model that does little else."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from transformers import AutoConfig

from backend.architectures.architecture import Clamping, DenseFeedForward, Experts, Linear, RmsNorm, Router
from backend.architectures.describe import describe
from backend.architectures.tensors import Matrix, Part, TensorName, Vector
from backend.engines.cpu import runner
from backend.engines.cpu.start import start_engine
from backend.engines.cpu.weights import CpuWeights, Layout
from backend.engines.protocol import Mark
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mxfp4 import MXFP4
from tests.support.mixed_model import checkpoint_of, random_checkpoint, random_tensors
from tests.support.models import relative_error
from tests.support.twin import twin_logits

VOCABULARY_SIZE = 50
PROMPT_STEP = 40
CLAMPING = Clamping(slope=1.7, limit=0.8)
TOKENS = np.random.default_rng(0).integers(0, VOCABULARY_SIZE, PROMPT_STEP + 14).tolist()


def part(name, rows):
    return Part(TensorName(name, name), rows)


def experts_model(
    hidden_size=70,
    size=24,
    count=5,
    per_token=2,
    activation="silu",
    clamping=None,
    has_biases=False,
    has_selection_bias=False,
    has_expert_scales=False,
    **routing,
):
    """Its attention adds nothing, so both sides route the same numbers, and rounding decides no choice."""

    def linear(parts, columns, **options):
        rows = tuple(part(f"{name}.weight", rows) for name, rows in parts.items())
        biases = tuple(part(f"{name}.bias", rows) for name, rows in parts.items())
        bias = Vector(biases, experts=options.get("experts")) if has_biases else None
        return Linear(Matrix(rows, columns, **options), bias)

    router = Router(
        norm=RmsNorm(Vector((part("router_norm.weight", hidden_size),)), 1e-6),
        linear=linear({"router": count}, hidden_size, stays_float=True),
        selection_bias=Vector((part("selection_bias", count),)) if has_selection_bias else None,
        expert_scales=Vector((part("expert_scales", count),), offset=1) if has_expert_scales else None,
        **{"scoring": "softmax", "normalizes": True} | routing,
    )
    feed_forward = DenseFeedForward(
        size=size,
        activation=activation,
        clamping=clamping,
        gate_up=linear({"gate": size, "up": size}, hidden_size, experts=count),
        down=linear({"down": hidden_size}, size, experts=count),
    )
    experts = Experts(count=count, per_token=per_token, router=router, feed_forward=feed_forward)

    sizes = {"hidden_size": hidden_size, "vocab_size": VOCABULARY_SIZE, "num_hidden_layers": 1, "head_dim": 8}
    model = describe(AutoConfig.for_model("llama", num_attention_heads=1, **sizes).to_dict())
    layer = model.layers[0]
    silent = RmsNorm(replace(layer.mixer_norm.weight, scale=0), 1e-6)
    return replace(model, layers=(replace(layer, mixer_norm=silent, feed_forward=experts),))


def formats_of(model, gate_up=INT8, down=INT8):
    feed_forward = model.layers[0].feed_forward.feed_forward
    formats = dict.fromkeys(model.matrices(), BFLOAT16)
    return formats | {feed_forward.gate_up.weight: gate_up, feed_forward.down.weight: down}


def start(model, formats, checkpoint, threads=2):
    layout = Layout(model, formats)
    memory = np.concatenate(list(layout.convert(checkpoint, lambda done, total: None)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "start_threads", lambda: threads)
        return start_engine(model, CpuWeights(layout, memory), PROMPT_STEP, report_compiling=lambda: None)


def one_at_a_time(engine):
    engine.rewind(Mark(0))
    return np.stack([engine.extend([token]) for token in TOKENS])


def in_steps(engine):
    engine.rewind(Mark(0))
    return engine.extend_scoring_each(TOKENS)


def assert_close(found, expected):
    assert abs(found - expected).max() < 0.005 * expected.std()


@st.composite
def models(draw):
    count = draw(st.integers(1, 70))
    return experts_model(
        hidden_size=draw(st.integers(16, 140)),
        size=draw(st.integers(1, 150)),
        count=count,
        per_token=draw(st.integers(1, min(count, 10))),
        activation=draw(st.sampled_from(["silu", "gelu_pytorch_tanh"])),
        clamping=draw(st.sampled_from([None, CLAMPING])),
        has_biases=draw(st.booleans()),
        has_selection_bias=draw(st.booleans()),
        has_expert_scales=draw(st.booleans()),
        scoring=draw(st.sampled_from(["softmax", "sigmoid"])),
        normalizes=draw(st.booleans()),
        scale=draw(st.sampled_from([1, 2.5])),
    )


FORMATS = st.sampled_from([INT8, BFLOAT16, MXFP4])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(models(), FORMATS, FORMATS)
@example(experts_model(count=256, per_token=8), INT8, INT8)
@example(experts_model(size=300, clamping=CLAMPING, has_biases=True), MXFP4, MXFP4)
@example(experts_model(count=3, per_token=3), INT8, BFLOAT16)
def test_it_matches_the_torch_twin(model, gate_up, down):
    formats = formats_of(model, gate_up, down)
    checkpoint = random_checkpoint(model)
    expected = twin_logits(model, formats, checkpoint, TOKENS)
    engine = start(model, formats, checkpoint)
    found = in_steps(engine)
    if MXFP4 in (gate_up, down):  # its inputs are rounded to int8
        assert relative_error(found, expected) < 0.02
    else:
        assert_close(found, expected)
    np.testing.assert_array_equal(one_at_a_time(engine), found)


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_neither_the_threads_nor_the_other_tokens_of_a_step_change_a_result(threads):
    model = experts_model(count=9, per_token=4, size=100)
    arguments = (model, formats_of(model), random_checkpoint(model))
    expected = one_at_a_time(start(*arguments, threads=1))
    engine = start(*arguments, threads=threads)
    np.testing.assert_array_equal(in_steps(engine), expected)

    engine.rewind(Mark(0))
    np.testing.assert_array_equal(engine.extend(TOKENS), expected[-1])


@pytest.mark.parametrize("format", [INT8, BFLOAT16], ids=lambda format: format.name)
def test_one_expert_gets_every_token_and_those_that_get_none_are_not_read(format):
    model = experts_model(count=5, per_token=2, has_selection_bias=True)
    formats = formats_of(model, format, format)
    tensors = random_tensors(model)
    tensors["selection_bias"] = torch.tensor([-9.0, 0, 9, 0, -9])
    expected = twin_logits(model, formats, checkpoint_of(tensors), TOKENS)

    for name in ("gate.weight", "up.weight", "down.weight"):
        tensors[name][[0, 4]] = torch.nan
    engine = start(model, formats, checkpoint_of(tensors))
    assert_close(in_steps(engine), expected)
    assert_close(one_at_a_time(engine), expected)


@pytest.mark.parametrize("scoring", ["softmax", "sigmoid"])
def test_a_broken_router_shows_in_the_logits(scoring):
    model = experts_model(scoring=scoring)
    tensors = random_tensors(model)
    tensors["router.weight"][:] = torch.nan
    assert np.isnan(in_steps(start(model, formats_of(model), checkpoint_of(tensors)))).all()
