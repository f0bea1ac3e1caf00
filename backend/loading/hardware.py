"""What a device offers: its free memory, the float formats that it runs, and how fast it reads a prompt."""

from typing import Any

import psutil
import torch

from backend.architectures.describe import family_of
from backend.architectures.other_kinds import PREFIXES_THAT_OVERFLOW_FLOAT16
from backend.weights import budget

_FIRST_CAPABILITY_WITH_BFLOAT16 = (8, 0)  # Ampere
_FIRST_CAPABILITY_WITH_FP8 = (8, 9)  # Ada
_FIRST_MACOS_WITH_BFLOAT16 = (14, 0)

# A prompt is read in steps, and a cancel is noticed between two of them.
_CPU_STEP_UNIT = 12  # tokens
_MOST_CPU_STEP_UNITS = 20
_PRODUCTS_IN_A_CPU_STEP = 4e10  # weights times tokens
GPU_STEP_UNIT = 512  # tokens
_MOST_GPU_STEP_UNITS = 4
LONGEST_GPU_STEP = GPU_STEP_UNIT * _MOST_GPU_STEP_UNITS
_PROCESSORS_FOR_A_GPU_STEP_UNIT = 26


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    available = int(psutil.virtual_memory().available)
    if device.type == "mps":
        return min(available, torch.mps.recommended_max_memory())
    return available


def room_for_weights(device: torch.device) -> int:
    return budget.room_for_weights(free_memory(device))


def float_formats(device: torch.device, config: Any, int8: bool) -> list[torch.dtype]:
    """The formats in which the device runs the model correctly, fastest first."""
    if device.type == "cpu":
        # Without instructions for it, bfloat16 reads a prompt several times slower than float32.
        if cpu_has_bfloat16() and not int8:
            return [torch.bfloat16]
        return [torch.float32, torch.bfloat16]
    if _gpu_has_bfloat16(device):
        return [torch.bfloat16]
    return [torch.float32 if _overflows_float16(config) else torch.float16]


def cpu_has_bfloat16() -> bool:
    is_supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # private, so it may go
    return bool(is_supported and is_supported())


def _gpu_has_bfloat16(device: torch.device) -> bool:
    if device.type == "mps":
        return torch.backends.mps.is_macos_or_newer(*_FIRST_MACOS_WITH_BFLOAT16)
    if torch.version.hip:
        return True
    return torch.cuda.get_device_capability(device) >= _FIRST_CAPABILITY_WITH_BFLOAT16


def gpu_has_fp8(device: torch.device) -> bool:
    return torch.cuda.get_device_capability(device) >= _FIRST_CAPABILITY_WITH_FP8


def _overflows_float16(config: Any) -> bool:
    family = family_of(config.to_dict())
    if family:
        return family.overflows_float16
    return str(config.model_type).startswith(PREFIXES_THAT_OVERFLOW_FLOAT16)


def cpu_engine_speed() -> int:
    """In prefill, as a multiple of the speed that the length of a CPU step assumes."""
    has_wide_vectors = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.get_num_threads() * (2 if has_wide_vectors else 1)


def cpu_prompt_step(weight_count: int, speed: int = 1) -> int:
    """Sized so that a step, and so a cancel, takes about the same time whatever the model."""
    units = int(speed * _PRODUCTS_IN_A_CPU_STEP / weight_count) // _CPU_STEP_UNIT
    if units > 2:
        units -= units % 2  # attention works in batches of two units
    return _CPU_STEP_UNIT * max(1, min(units, _MOST_CPU_STEP_UNITS))


def cpu_expert_prompt_step(active_weight_count: int, weight_count: int, speed: int = 1) -> int:
    """A step reads nearly every expert, each for a few of its tokens, so short steps wait for memory.

    So it is twice as long as usual, and at least as much work as a dense model's shortest, of the same size.
    """
    units = min(round(weight_count / active_weight_count), _MOST_CPU_STEP_UNITS)
    return max(2 * cpu_prompt_step(active_weight_count, speed), _CPU_STEP_UNIT * units)


def gpu_prompt_step(device: torch.device) -> int:
    """Long steps read the weights less often, and a small card needs short ones for a quick cancel."""
    processors = torch.cuda.get_device_properties(device).multi_processor_count
    units: int = processors // _PROCESSORS_FOR_A_GPU_STEP_UNIT
    return GPU_STEP_UNIT * max(1, min(units, _MOST_GPU_STEP_UNITS))
