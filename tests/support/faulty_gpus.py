"""GPUs that torch sees, with the faults that real ones have. The errors are built as torch builds them."""

import platform
from dataclasses import replace

import torch

from backend.loading import devices, hardware, planner, read, start


def cuda_error(code, text):
    error = torch.AcceleratorError(
        f"CUDA error: {text}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1"
    )
    error.error_code = code
    return error


def no_kernels():
    return cuda_error(209, "no kernel image is available for execution on the device")


def busy():
    return cuda_error(46, "CUDA-capable device(s) is/are busy or unavailable")


def full():
    return cuda_error(2, "out of memory")


def old_driver():
    return RuntimeError(
        "The NVIDIA driver on your system is too old (found version 12040). Please update it."
    )


def install_cards(monkeypatch, *faults, report="580.1, 8.6", cuda="13.0", system="Linux"):
    """A card for each fault: None, or a function that makes its error. Gives a list of those tried."""
    tried = []

    def multiply_on(device):
        tried.append(device.index)
        if fault := faults[device.index]:
            raise fault()

    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 6))
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.version, "hip", None)
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(hardware, "free_memory", lambda _: 8 << 30)
    monkeypatch.setattr(devices, "nvidia_report", lambda: report)
    monkeypatch.setattr(devices, "_multiply_on", multiply_on)
    return tried


def install_apple_gpu(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.mps, "empty_cache", lambda: None)
    monkeypatch.setattr(devices, "_multiply_on", lambda _: None)


def let_the_cpu_play_the_gpu(monkeypatch, fault=None):
    """A model that is placed on a GPU is built on the CPU instead, or fails with `fault`."""
    make_plan = planner.make_plan
    read_weights = read.read
    start_engine = start._start_engine

    def plan_for_the_cpu(model, placement, *options):
        plan = make_plan(model, replace(placement, device=devices.CPU, memory_caps=None), *options)
        return replace(plan, device=placement.device)

    def read_on_the_cpu(model, plan, report):
        if fault and plan.device.type != "cpu":
            raise fault()
        return read_weights(model, replace(plan, device=devices.CPU), report)

    def start_on_the_cpu(model, plan, weights, report):
        return start_engine(model, replace(plan, device=devices.CPU), weights, report)

    monkeypatch.setattr(planner, "make_plan", plan_for_the_cpu)
    monkeypatch.setattr(read, "read", read_on_the_cpu)
    monkeypatch.setattr(start, "_start_engine", start_on_the_cpu)
