"""The two steps of a load for a split model. Each device reads only its own share of the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from backend.engines import gpu
from backend.engines.cpu import start as cpu
from backend.engines.cpu.weights import CpuWeights
from backend.engines.gpu.start import Started, self_test
from backend.engines.split.engine import SplitEngine
from backend.engines.split.shares import Split
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.engines.twin.weights import Weights
from backend.weights.checkpoint import Checkpoint
from backend.weights.formats.format import Formats


@dataclass(frozen=True)
class SplitWeights:
    on_card: Weights
    on_cpu: CpuWeights


def read_weights(
    split: Split,
    card_formats: Formats,
    cpu_formats: Formats,
    checkpoint: Checkpoint,
    sources: list[Path],
    device: torch.device,
    report: Callable[[int, int], None],
) -> SplitWeights:
    """The CPU's come first, so that its kernels compile while the card's are read."""
    cpu_share = split.on_cpu()
    card_share = split.on_card()
    cpu_count = len(list(cpu_share.weights()))
    total = cpu_count + len(list(card_share.weights()))

    on_cpu = cpu.read_weights(
        cpu_share, cpu_formats, checkpoint, sources, lambda done, _: report(done, total)
    )
    on_card = gpu.read_weights(
        card_share, card_formats, checkpoint, device, lambda done, _: report(cpu_count + done, total)
    )
    return SplitWeights(on_card, on_cpu)


def start_engine(
    split: Split,
    weights: SplitWeights,
    dtype: torch.dtype,
    capacity: int,
    prompt_step: int,
    report_compiling: Callable[[], None],
    longest_tile: int = 0,
) -> Started:
    """The arguments are those of the two engines' own `start_engine`."""
    forward_pass = ForwardPass(split.on_card(), TorchOperations(weights.on_card, dtype))
    build = partial(SplitEngine, split, forward_pass, weights.on_cpu, capacity, prompt_step, longest_tile)
    return self_test(cpu.once_kernels_are_compiled(split.on_cpu(), weights.on_cpu, build, report_compiling))
