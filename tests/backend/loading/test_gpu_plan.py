from dataclasses import replace

import numpy as np
import pytest
import torch
from accelerate import cpu_offload
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, modeling_utils

from backend.architectures.architecture import UnsupportedModelError
from backend.architectures.describe import describe as architecture_of
from backend.engines.split.shares import splits_of
from backend.errors import NotEnoughMemoryError
from backend.loading import hardware
from backend.loading.describe import describe
from backend.loading.gpu_choice import choose_gpus
from backend.loading.info import LoadOptions
from backend.loading.placement import Placement, on_gpus
from backend.loading.plan import make_plan
from backend.loading.planner import Planner
from backend.loading.read import read
from backend.loading.sizing import split_sizes
from backend.loading.start import start
from backend.progress import Reporter
from backend.weights.budget import Needs
from tests.support.errors import refused
from tests.support.models import save_tiny_model

GB = 10**9
NEEDS = Needs(floats=16 * GB, int8=8 * GB, cache=1 * GB, largest_share=0.07)


def plan_for(int8, gpus, cpu):
    return choose_gpus("Big", NEEDS, int8, range(len(gpus)), lambda index: gpus[index] * GB, cpu * GB)


@pytest.mark.parametrize(
    ("wanted", "gpus", "int8", "gpu", "spread", "notice"),
    [
        (None, [17], False, 0, False, ""),
        (True, [17], True, 0, False, ""),
        (None, [4, 24], False, 1, False, ""),
        (None, [16], True, 0, False, "runs in int8"),  # the weights would fit, but not with the cache
        (False, [16], False, 0, True, "CPU memory, which is slow; switch int8 on"),
        (False, [12, 12], False, 0, True, "several GPUs; switch int8 on"),
        (None, [8, 8, 8], False, 0, True, "several GPUs."),
        (None, [6, 6], True, 0, True, "several GPUs."),
        (None, [6], True, 0, True, "CPU memory, which is slow."),
        (None, [2], True, None, False, "runs on the CPU"),
        (False, [3], False, None, False, "runs on the CPU"),
    ],
)
def test_where_a_model_goes(wanted, gpus, int8, gpu, spread, notice):
    found = plan_for(wanted, gpus, cpu=64)
    assert (found.int8, found.gpu, bool(found.caps)) == (int8, gpu, spread)
    assert notice in found.notice and bool(notice) == bool(found.notice)


@pytest.mark.parametrize(
    ("wanted", "cpu", "way_out"), [(False, 4, "switch int8 on"), (None, 1, "smaller model")]
)
def test_a_model_that_cannot_fit_is_refused(wanted, cpu, way_out):
    with refused(way_out):
        plan_for(wanted, [6], cpu)


@given(
    st.sampled_from([None, False, True]),
    st.lists(st.integers(0, 20), min_size=1, max_size=3),
    st.integers(0, 20),
)
def test_a_plan_has_room_for_the_weights_and_leaves_the_gpus_room_for_the_cache(wanted, gpus, cpu):
    try:
        found = plan_for(wanted, gpus, cpu)
    except NotEnoughMemoryError:
        assert (sum(gpus) + cpu) * GB < NEEDS.total(wanted is not False)
        return
    if found.gpu is None:
        assert max(gpus) < 4
        return
    caps = found.caps or {found.gpu: gpus[found.gpu] * GB - NEEDS.cache}
    assert wanted in (None, found.int8)
    assert sum(caps.values()) + len(gpus) >= NEEDS.total(found.int8) - NEEDS.cache
    assert sum(gpus) * GB - sum(cap for key, cap in caps.items() if key != "cpu") >= NEEDS.cache


@pytest.mark.parametrize("has_architecture", [True, False])
def test_an_8b_model_takes_int8_on_a_12_gb_card(tmp_path, monkeypatch, has_architecture):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 6))
    monkeypatch.setattr(hardware, "free_memory", lambda _: 12 * GB)
    AutoConfig.for_model("mistral").save_pretrained(tmp_path)
    model = describe(tmp_path, "Mistral")  # without its weights, it gets no architecture
    if has_architecture:
        model = replace(model, architecture=architecture_of(model.config.to_dict()))
    placed = on_gpus(model, [0], None)
    assert (placed.device, placed.int8, placed.memory_caps) == (torch.device("cuda:0"), True, None)


@pytest.mark.parametrize(
    ("method", "capability", "fits"),
    [("mxfp4", (9, 0), False), ("fp8", (8, 6), False), ("fp8", (8, 9), True)],
)
def test_a_file_that_the_reference_engine_unpacks_counts_at_that_size(
    monkeypatch, tmp_path, method, capability, fits
):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(hardware, "free_memory", lambda _: 12 * GB)
    (tmp_path / "model.safetensors").write_bytes(b"a small file")
    AutoConfig.for_model("olmo2", quantization_config={"quant_method": method}).save_pretrained(tmp_path)
    model = describe(tmp_path, "OLMo")
    assert (on_gpus(model, [0], False).memory_caps is None) == fits


PUBLISHED = {
    "mistral": {},
    "qwen3_moe": {"num_hidden_layers": 48, "head_dim": 128},
    "gpt_oss": {
        "num_hidden_layers": 24,
        "num_local_experts": 32,
        "quantization_config": {"quant_method": "mxfp4"},
    },
}


@pytest.fixture
def machine(monkeypatch):
    def with_free_gigabytes(cards, cpu=64):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 6))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(hardware, "gpu_prompt_step", lambda _: 512)
        monkeypatch.setattr("backend.loading.placement.try_gpu", lambda _: None)
        monkeypatch.setattr(
            hardware, "free_memory", lambda on: int((cards[on.index] if on.type == "cuda" else cpu) * GB)
        )
        return range(len(cards))

    return with_free_gigabytes


def published(folder, kind, stored_type=None):
    """In the sizes of Mistral 7B, Qwen3-30B-A3B or gpt-oss-20b, without weights."""
    config = AutoConfig.for_model(kind, **PUBLISHED[kind])
    config.save_pretrained(folder)
    architecture = architecture_of(config.to_dict())
    packed = [matrix for matrix in architecture.matrices() if stored_type and not matrix.stays_float]
    stored_types = {matrix: (stored_type,) * len(matrix.parts) for matrix in packed}
    return replace(
        describe(folder, "Big"), architecture=architecture, stored_types=stored_types, unsupported_because=""
    )


@pytest.mark.parametrize(
    ("kind", "stored_type", "wanted", "cards", "cpu", "engine", "notice"),
    [
        ("gpt_oss", None, None, [24], 64, "CUDA", ""),
        ("gpt_oss", None, None, [15], 64, "CUDA", "runs in int8"),
        ("gpt_oss", None, None, [12], 64, "SPLIT", "so the experts of 4 of its 24 layers run on the CPU"),
        ("mistral", "Q4_K", None, [6], 64, "CUDA", ""),
        ("mistral", "Q4_K", None, [4], 64, "SPLIT", "4.7 GB and the GPU has room for 3.6 GB, so 8 of its 32"),
        ("mistral", None, None, [6], 64, "SPLIT", "needs 7.8 GB in int8"),
        ("mistral", None, False, [12], 64, "SPLIT", "the rest on the GPU; switch int8 on"),
        ("mistral", None, None, [0.5], 64, "CPU", "too little free memory"),
        ("qwen3_moe", "Q4_K", None, [8], 16, "SPLIT", "so the experts of 32 of its 48 layers"),
        ("qwen3_moe", "Q4_K", None, [1], 64, "SPLIT", "so all its experts and"),
        ("mistral", None, None, [6, 6], 64, "REFERENCE", "several GPUs"),
        ("mistral", "Q4_K", None, [3, 4], 64, "SPLIT", "room for 3.6 GB"),  # unpacked, it would not fit both
        ("mistral", None, None, [4, 4], 2, "REFERENCE", "CPU memory"),
    ],
)
def test_where_a_known_family_goes(machine, tmp_path, kind, stored_type, wanted, cards, cpu, engine, notice):
    model = published(tmp_path, kind, stored_type)
    plan = make_plan(model, on_gpus(model, machine(cards, cpu), wanted))
    assert plan.engine.name == engine
    assert notice in plan.notice and bool(notice) == bool(plan.notice)


@pytest.mark.parametrize("kind", PUBLISHED)
@pytest.mark.parametrize("card", [1.5, 3, 7])
def test_a_split_leaves_the_card_the_most_that_it_has_room_for(machine, tmp_path, kind, card):
    model = published(tmp_path, kind)
    placed = on_gpus(model, machine([card]), None)
    sizes = split_sizes(model, placed.device, placed.int8)
    splits = splits_of(model.architecture)
    next_larger = splits[splits.index(placed.split) - 1]
    assert (
        sizes.on_card(placed.split) <= hardware.room_for_weights(placed.device) < sizes.on_card(next_larger)
    )


def test_a_model_that_the_card_and_the_cpu_cannot_hold_is_refused_at_its_packed_size(machine, tmp_path):
    with refused("needs 4.7 GB"):
        on_gpus(published(tmp_path, "mistral", "Q4_K"), machine([2], cpu=2), None)


@pytest.mark.parametrize("card", [4, 6], ids=["split", "whole"])
def test_the_reference_engine_gets_a_placement_of_its_own_if_graphs_fail(
    machine, tmp_path, monkeypatch, card
):
    machine([card])
    monkeypatch.setattr("backend.loading.planner.choose_device", lambda _: torch.device("cuda"))
    planner = Planner(published(tmp_path, "mistral", "Q4_K"), LoadOptions())
    assert not planner.plan().memory_caps
    planner.fall_back(UnsupportedModelError("its step could not be captured as a graph"))
    plan = planner.plan()
    assert plan.engine.name == "REFERENCE"
    assert plan.memory_caps[0] < card * GB


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("int8", [False, True])
def test_layers_past_a_memory_cap_are_offloaded_and_give_the_same_logits(
    tmp_path, monkeypatch, cpu_has_bfloat16, int8, tied
):
    """transformers plans for two small GPUs. The CPU then plays them, with accelerate's own offloading."""
    weight_size = 2 if cpu_has_bfloat16 else 4
    cap = 190_000 if int8 else 112_500 * weight_size  # about a quarter of the model
    model = describe(save_tiny_model(tmp_path, num_hidden_layers=8, tie_word_embeddings=tied), "tiny")
    plan = make_plan(model, Placement(torch.device("cpu"), int8), allow_fast=False)
    whole = start(model, plan, read(model, plan, Reporter()), Reporter()).engine
    choose_places = modeling_utils._get_device_map
    places = {}

    def read_and_offload(plan):
        network = read(model, plan, Reporter())
        for gpu in (0, 1):
            held = [network.get_submodule(name) for name, place in places.items() if place == gpu]
            assert 0 < sum(weight.nbytes for weight in torch.nn.ModuleList(held).parameters()) <= cap
        for name in [name for name, place in places.items() if place == "cpu"]:
            cpu_offload(network.get_submodule(name), execution_device="cpu")
        assert network.model.layers[-1].mlp.up_proj.weight.is_meta
        return network

    monkeypatch.setattr(
        modeling_utils,
        "_get_device_map",
        lambda *a, **k: places.update(choose_places(*a, **k)) or {"": "cpu"},
    )
    monkeypatch.setattr(hardware, "free_memory", lambda _: GB)
    capped = replace(plan, memory_caps={0: cap, 1: cap, "cpu": GB})
    spread = start(model, capped, read_and_offload(capped), Reporter()).engine
    assert not tied or places["lm_head"] == places["model.embed_tokens"]
    assert spread.can_crop
    for step in ([1, 2, 3], [4]):
        np.testing.assert_allclose(spread.extend(step), whole.extend(step), atol=1e-5)
