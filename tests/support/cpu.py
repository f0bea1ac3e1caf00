"""Starts the CPU engine on a made-up model with random weights."""

import numpy as np

from backend.engines.cpu.start import start_engine
from backend.engines.cpu.weights import CpuWeights, Layout
from backend.engines.cpu.workspace import aligned_zeros
from tests.support.mixed_model import random_checkpoint


def cpu_weights(architecture, formats, checkpoint):
    layout = Layout(architecture, formats)
    memory = aligned_zeros(layout.size, np.uint8)
    slabs = layout.convert(checkpoint, lambda done, total: None)
    np.concatenate(list(slabs), out=memory)
    return CpuWeights(layout, memory)


def start_on_random_weights(architecture, formats, prompt_step=120, checkpoint=None):
    weights = cpu_weights(architecture, formats, checkpoint or random_checkpoint(architecture))
    return start_engine(architecture, weights, prompt_step, report_compiling=lambda: None)


def assert_close(found, expected):
    assert abs(found - expected).max() < 0.005 * expected.std()
