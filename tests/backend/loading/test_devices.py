"""GPUs that torch sees but cannot use, and Apple silicon."""

import os
import re
import subprocess
import sys

import pytest
import torch

from backend import load_model
from backend.errors import DeviceError, out_of_memory_in_reply
from backend.loading import devices, hardware
from backend.refusal import too_large
from tests.support import faulty_gpus
from tests.support.errors import assert_plain_sentence, refused
from tests.support.faulty_gpus import install_apple_gpu, install_cards, let_the_cpu_play_the_gpu
from tests.support.models import SMOL, save_tiny_model
from tests.support.scripted import answer

RTX_50 = {"report": "575.57, 12.0", "cuda": "12.6"}
FAULTS = {
    "RTX 50 on Linux": (faulty_gpus.no_kernels, RTX_50, "no kernels.*(GPU,|or) close Caesura.*torch_setup$"),
    "RTX 50 on Windows": (
        faulty_gpus.no_kernels,
        RTX_50 | {"system": "Windows"},
        "no kernels.*driver to 580.*torch_setup$",
    ),
    "no build has kernels": (
        faulty_gpus.no_kernels,
        {"report": "580.1, 14.0"},
        "a build of torch that supports",
    ),
    "old driver": (faulty_gpus.old_driver, {"report": "550.54, 8.6"}, "driver is too old.*580 or later"),
    "busy": (faulty_gpus.busy, {}, "Another program"),
    "full": (faulty_gpus.full, {}, "too little free memory"),
    "unknown": (lambda: faulty_gpus.cuda_error(999, "unknown error"), {}, "unknown error.*restart Caesura"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_an_unusable_gpu_gives_way_to_the_cpu_unless_it_was_asked_for(tiny_folder, monkeypatch, name):
    fault, machine, words = FAULTS[name]
    install_cards(monkeypatch, fault, **machine)
    model = load_model(tiny_folder)
    assert (model.info.device, model.info.engine, model.info.int8) == ("cpu", "cpu", True)
    assert "runs on the CPU; to use the GPU" in model.info.notice
    assert re.search(words, model.info.notice)
    assert answer(model, max_tokens=2).ending.error is None

    with pytest.raises(DeviceError, match=words) as refusal:
        load_model(tiny_folder, device="cuda")
    assert "; choose auto or cpu" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_the_trial_does_real_work():
    devices.try_gpu(devices.CPU)
    with pytest.raises(devices.UnusableGpuError):
        devices.try_gpu(torch.device("meta"))  # it takes every operation, but has no result to give


def test_choosing_the_cpu_leaves_the_gpu_alone(tiny_folder, monkeypatch):
    tried = install_cards(monkeypatch, faulty_gpus.busy)
    assert load_model(tiny_folder, device="cpu").info.notice == ""
    assert tried == []


def test_the_fallback_keeps_int8_off(tiny_folder, monkeypatch):
    install_cards(monkeypatch, faulty_gpus.busy)
    assert not load_model(tiny_folder, int8=False).info.int8


def test_a_working_card_is_taken_before_the_cpu_and_later_ones_are_not_started(tiny_folder, monkeypatch):
    tried = install_cards(monkeypatch, faulty_gpus.busy, None, None)
    let_the_cpu_play_the_gpu(monkeypatch)
    info = load_model(tiny_folder).info
    assert (info.device, tried) == ("cuda:1", [0, 1])
    assert "cuda:0 is left out" in info.notice


def test_a_model_is_not_spread_over_a_card_that_does_not_work(tiny_folder, monkeypatch):
    install_cards(monkeypatch, None, faulty_gpus.no_kernels, None)
    let_the_cpu_play_the_gpu(monkeypatch)
    monkeypatch.setattr(hardware, "free_memory", lambda device: 1000 if device.index == 0 else 8 << 30)
    info = load_model(tiny_folder).info
    assert info.device == "cuda:2"
    assert "cuda:1 is left out" in info.notice


@pytest.mark.parametrize(
    ("fault", "cause", "refusal"),
    [
        (lambda: torch.OutOfMemoryError("CUDA out of memory."), "too little free memory", "int8 on"),
        (out_of_memory_in_reply, "too little free memory", "int8 on"),
        (lambda: RuntimeError("CUDA error: CUBLAS_STATUS_NOT_SUPPORTED"), "CUBLAS", "auto or cpu"),
    ],
)
def test_a_gpu_that_fails_in_mid_load(tiny_folder, monkeypatch, fault, cause, refusal):
    install_cards(monkeypatch, None)
    let_the_cpu_play_the_gpu(monkeypatch, fault)
    info = load_model(tiny_folder).info
    assert info.device == "cpu"
    assert_plain_sentence(info.notice, cause)
    with refused(refusal):
        load_model(tiny_folder, device="cuda")


def test_a_broken_cuda_context_does_not_block_the_cpu(tiny_folder, monkeypatch):
    def fail():
        raise faulty_gpus.cuda_error(700, "an illegal memory access was encountered")

    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", fail)
    load_model(tiny_folder, device="cpu").unload()


def test_a_model_too_large_for_the_cpu_still_names_the_gpus_fault(tiny_folder, monkeypatch):
    install_cards(monkeypatch, faulty_gpus.busy)
    monkeypatch.setattr(hardware, "free_memory", lambda _: 1000)
    with refused("Another program.*on the CPU.*GB of memory"):
        load_model(tiny_folder)


@pytest.fixture(scope="module")
def gpt2_folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("gpt2"), "gpt2", num_key_value_heads="unset")


@pytest.mark.parametrize(
    ("is_llama", "device", "int8", "expected"),
    [
        (True, "auto", None, ("cpu", True)),
        (True, "auto", False, ("cpu", False)),
        (True, "mps", None, ("mps", False)),
        (True, "mps", True, ("cpu", True)),
        (False, "auto", None, ("mps", False)),
        (False, "auto", True, ("cpu", True)),
    ],
)
def test_where_a_model_goes_on_apple_silicon(
    tiny_folder, gpt2_folder, monkeypatch, is_llama, device, int8, expected
):
    install_apple_gpu(monkeypatch)
    let_the_cpu_play_the_gpu(monkeypatch)
    info = load_model(tiny_folder if is_llama else gpt2_folder, device=device, int8=int8).info
    assert (info.device, info.int8) == expected
    assert ("switch int8 off" in info.notice) == (device == "mps" and info.device == "cpu")


@pytest.mark.parametrize(
    "fault",
    [
        lambda: NotImplementedError("The operator is not currently implemented for the MPS device."),
        lambda: too_large("gpt2", 2, 1, fits_in_int8=True),
    ],
)
def test_what_apples_gpu_cannot_take_runs_on_the_cpu_in_int8(gpt2_folder, monkeypatch, fault):
    install_apple_gpu(monkeypatch)
    let_the_cpu_play_the_gpu(monkeypatch, fault)
    info = load_model(gpt2_folder).info
    assert (info.device, info.int8) == ("cpu", True)
    assert_plain_sentence(info.notice, "runs on the CPU")


REPLY_AS_ON_MACOS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numba, torch
with patch("platform.system", return_value="Darwin"):
    import backend.engines.cpu.kernels.threads
from backend import Chat, Settings, load_model

def capital(model):
    chat = Chat(settings=Settings(temperature=0, max_tokens=7))
    reply = model.reply(chat, "What is the capital of France?")
    list(reply)
    return reply.message.text

models = [load_model(sys.argv[1], device="cpu") for _ in range(2)]
print(*ThreadPoolExecutor(2).map(capital, models), sep="\\n")
print(numba.threading_layer(), "numba.np.ufunc.omppool" in sys.modules)
"""


def test_on_macos_numba_leaves_openmp_to_torch_and_two_models_reply_at_once():
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_THREADING_LAYER"}
    command = [sys.executable, "-c", REPLY_AS_ON_MACOS, SMOL]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [*["The capital of France is Paris."] * 2, "workqueue False"]
