"""A model split between the two engines. The twin reading all at once, on one device, is the truth."""

import random
from functools import cache

import numpy as np
import pytest
import torch

from backend import Chat, Settings, load_model
from backend.engines.gpu import read_weights, start
from backend.engines.protocol import Mark
from backend.engines.split.shares import Split, splits_of
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.engines.twin.planes import formats_on_card
from backend.loading import hardware, planner
from backend.loading.placement import Placement
from backend.weights.formats.choice import NATIVE_FORMATS
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from tests.support.blocks import checkpoint_in
from tests.support.errors import refused
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE
from tests.support.mixed_model import mixed_architecture, random_checkpoint
from tests.support.models import relative_error, save_tiny_model, tiny_architecture, true_logits
from tests.support.modern_model import Maker, modern_architecture
from tests.support.twin import twin_logits

pytest.importorskip("numba")
from backend.engines.cpu.weights import CpuWeights, Layout
from backend.engines.split.engine import SplitEngine

STEP = 16
TOKENS = np.random.default_rng(0).integers(1, 256, 200).tolist()
ROUNDING = 2e-3  # the CPU's cache is int16


def hybrid_architecture():
    """Either device can get a state, a window or both."""
    make = Maker()
    mixers = [make.attention(window=5), make.delta_net(), make.convolution(), make.attention(window=9)]
    return make.model([make.layer(mixer, make.experts(2, 2)) for mixer in mixers])


MODELS = {
    "dense": mixed_architecture(),
    "hybrid": hybrid_architecture(),
    "every operation": modern_architecture(every_expert=True),  # with shared caches and per-layer inputs
}
random_weights = cache(random_checkpoint)


def engine_for(split, formats=None, checkpoint=None, operations=TorchOperations, dtype=torch.float32):
    formats = formats or same_format(split.architecture, BFLOAT16)
    checkpoint = checkpoint or random_weights(split.architecture)
    layout = Layout(split.on_cpu(), formats)
    on_cpu = torch.from_numpy(np.concatenate(list(layout.convert(checkpoint, lambda *_: None)))).clone()
    card_share = split.on_card()
    on_card = read_weights(
        card_share, formats_on_card(formats), checkpoint, torch.device(DEVICE), lambda *_: None
    )
    forward_pass = ForwardPass(card_share, operations(on_card, dtype))
    return SplitEngine(split, forward_pass, CpuWeights(layout, on_cpu.numpy()), capacity=64, prompt_step=STEP)


def unsplit_logits(architecture, tokens):
    return twin_logits(
        architecture, same_format(architecture, BFLOAT16), random_weights(architecture), tokens
    )


def assert_next_token_is_read_as_from_cold(engine, architecture):
    assert relative_error(engine.extend([7]), unsplit_logits(architecture, engine.tokens)[-1]) < ROUNDING


def in_steps(engine, ends):
    return np.stack([engine.extend(TOKENS[len(engine.tokens) : end]) for end in ends])


@pytest.mark.parametrize("model", MODELS)
def test_every_split_gives_the_logits_of_the_whole(model):
    ends = np.array([1, 2, 5, 45, 46])
    expected = unsplit_logits(MODELS[model], TOKENS[: ends[-1]])[ends - 1]
    splits = splits_of(MODELS[model])
    assert splits[-1].cpu_layers
    for split in splits:
        assert relative_error(in_steps(engine_for(split), ends), expected) < ROUNDING


def test_packed_weights_and_tritons_kernels_in_a_split():
    fused = pytest.importorskip("backend.engines.gpu.fused")
    make = Maker(hidden=32)
    layers = [make.layer(make.attention(2, 1, 16), make.experts(2, 2, size=32)) for _ in range(2)]
    architecture = make.model(layers, vocabulary=16)
    formats = same_format(architecture, NATIVE_FORMATS["Q5_0"])
    checkpoint = checkpoint_in(architecture, formats)
    engine = engine_for(Split(architecture, 1, 2), formats, checkpoint, fused.FusedOperations, torch.float16)
    found = np.stack([engine.extend(step) for step in ([1, 2], [3])])
    assert relative_error(found, twin_logits(architecture, formats, checkpoint, [1, 2, 3])[1:]) < 0.03


@pytest.mark.parametrize("family", FAMILIES)
def test_each_split_leaves_the_card_less_and_each_matrix_has_one_home(family):
    architecture = tiny_architecture(family)
    matrices = set(architecture.matrices())
    before = matrices
    for split in splits_of(architecture):
        on_card = set(split.on_card().matrices())
        on_cpu = set(split.on_cpu().matrices())
        assert on_card < before
        assert on_card | on_cpu == matrices
        assert on_card & on_cpu <= {architecture.head}
        before = on_card


def test_layers_that_share_a_cache_stay_together():
    assert {split.cpu_layers for split in splits_of(MODELS["every operation"])} == {0, 1}


@pytest.mark.parametrize(
    ("model", "cpu_layers"), [("dense", 1), ("dense", 2), ("hybrid", 0), ("hybrid", 1), ("hybrid", 3)]
)
def test_any_history_gives_the_logits_of_a_cold_start(model, cpu_layers):
    chance = random.Random(cpu_layers)
    engine = engine_for(Split(MODELS[model], cpu_layers, cpu_experts_end=4))
    saved = engine.save_cache()
    for _ in range(14):
        match chance.choice(["read", "read", "rewind", "swap"]):
            case "read":
                engine.extend(chance.choices(TOKENS, k=chance.choice([1, 2, 15, 40])))
                engine.mark(passing=chance.random() < 0.3)
            case "rewind":
                mark = engine.nearest_mark(max(0, len(engine.tokens) - chance.choice([1, 10, 30])))
                engine.rewind(mark)
                assert len(engine.tokens) == mark.length
            case "swap":
                promised_size = engine.saved_cache_size()
                leaving = engine.save_cache()
                assert leaving.size <= promised_size
                engine.restore_cache(saved)
                saved = leaving
        assert_next_token_is_read_as_from_cold(engine, MODELS[model])


@pytest.mark.parametrize("cpu_layers", [1, 2, 3])
def test_a_mark_is_reached_from_far_beyond_it_and_after_a_swap(cpu_layers):
    engine = engine_for(Split(MODELS["hybrid"], cpu_layers))
    assert (engine.can_crop, engine.slack) == (False, 0)
    engine.extend(TOKENS[:30])
    mark = engine.mark()
    engine.extend(TOKENS[30:80])
    engine.restore_cache(engine.save_cache())
    assert engine.nearest_mark(29) == Mark(0)
    assert engine.nearest_mark(79) == mark
    engine.rewind(mark)
    assert_next_token_is_read_as_from_cold(engine, MODELS["hybrid"])


@pytest.mark.parametrize("failing", ["card", "first layers", "experts"])
def test_a_step_that_fails_on_one_device_is_taken_back_on_both(failing, monkeypatch):
    def no_memory(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    engine = engine_for(Split(MODELS["hybrid"], cpu_layers=2, cpu_experts_end=4))
    engine.extend(TOKENS[:20])
    engine.mark()
    engine.extend(TOKENS[20:30])
    places = {
        "card": (engine.forward_pass.operations, "compute_logits"),
        "first layers": (engine._cpu._runner, "run"),
        "experts": (engine._cpu, "mix_experts"),
    }
    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(*places[failing], no_memory)
        engine.extend(TOKENS[30:40])
    assert engine.tokens == TOKENS[:20]
    assert_next_token_is_read_as_from_cold(engine, MODELS["hybrid"])


@pytest.fixture
def load_split(tmp_path, monkeypatch):
    """In float32, so that a reply hardly depends on how its prompt was cut into steps."""

    def place(model, _device, wants_int8, _is_automatic):
        return Placement(torch.device(DEVICE), wants_int8, split=splits_of(model.architecture)[-1])

    def load(family, int8=False):
        kind, changes = FAMILIES[family]
        save_tiny_model(tmp_path, kind, dtype=torch.bfloat16, **changes)
        return load_model(tmp_path, device=DEVICE, int8=int8)

    monkeypatch.setattr(planner, "place", place)
    monkeypatch.setattr(start, "_try_triton", lambda *_: "")
    monkeypatch.setattr(hardware, "float_formats", lambda *_: [torch.float32])
    monkeypatch.setattr(hardware, "gpu_prompt_step", lambda _: STEP)
    return load


@pytest.mark.parametrize(
    ("family", "int8"),
    [("smollm", True), ("gpt-oss", False), ("qwen3.5 moe", True), ("gemma4, experts", False)],
)
def test_a_loaded_family_matches_transformers(load_split, tmp_path, family, int8):
    model = load_split(family, int8)
    assert model.info.engine == "split"
    ends = np.array([40, 41, 42])
    expected = true_logits(tmp_path, TOKENS[: ends[-1]])[ends - 1]
    assert relative_error(in_steps(model._engine, ends), expected) < (0.035 if int8 else ROUNDING)


def test_a_retry_another_chat_and_a_cancel_leave_the_cache_of_a_chat_usable(load_split):
    def reply(chat, text=None):
        list(model.reply(chat, text))
        return chat.messages[-1]

    model = load_split("qwen3.5 moe")
    settings = Settings(temperature=1, seed=1, max_tokens=12)
    chat = Chat(settings=settings)
    first = reply(chat, "Tell me all about the walrus, from its tusks to its tail. " * 5)

    cancelled = model.reply(Chat(settings=settings), "And what about the seal? " * 12)
    for _event in cancelled:
        cancelled.cancel()
    assert cancelled.message.ending.reason == "cancelled"

    retried = reply(chat)
    assert retried.ending.cached_tokens == retried.ending.prompt_tokens - 1
    assert retried.text == first.text != ""
