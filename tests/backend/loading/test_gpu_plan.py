from dataclasses import replace

import numpy as np
import pytest
import torch
from accelerate import cpu_offload
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, modeling_utils

from backend.architectures.describe import describe as architecture_of
from backend.errors import NotEnoughMemoryError
from backend.loading import hardware
from backend.loading.describe import describe
from backend.loading.gpu_choice import choose_gpus
from backend.loading.placement import Placement, on_gpus
from backend.loading.plan import make_plan
from backend.loading.read import read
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


@pytest.mark.parametrize(
    ("card", "int8", "is_spread"), [(24, False, False), (15, True, False), (12, False, True)]
)
def test_mxfp4_stays_packed_only_on_one_card(monkeypatch, tmp_path, card, int8, is_spread):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 6))
    monkeypatch.setattr(hardware, "free_memory", lambda device: (card if device.type == "cuda" else 64) * GB)
    sizes = {"num_hidden_layers": 24, "num_local_experts": 32}
    config = AutoConfig.for_model("gpt_oss", **sizes, quantization_config={"quant_method": "mxfp4"})
    config.save_pretrained(tmp_path)
    model = replace(describe(tmp_path, "gpt-oss"), architecture=architecture_of(config.to_dict()))
    placed = on_gpus(model, [0], None)
    assert (placed.int8, bool(placed.memory_caps)) == (int8, is_spread)
    assert ("needs 42." in placed.notice) == is_spread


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
