"""The frequencies at which rotary position encoding turns each pair of a head's dimensions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backend.architectures.architecture import Rope


@dataclass(frozen=True)
class RopeFrequencies:
    radians_per_position: NDArray[np.float32]  # [rope.size / 2]; 0 for a pair that does not turn
    scale: float  # of the cosines and sines


def rope_frequencies(rope: Rope) -> RopeFrequencies:
    if rope.kind == "default":
        exponents = np.arange(0, rope.size, 2) / rope.size
        return RopeFrequencies((rope.parameters["rope_theta"] ** -exponents).astype(np.float32), 1.0)

    from transformers import LlamaConfig
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    # transformers has the formula for each way of scaling. It reads a config, of which only these matter.
    config = LlamaConfig(head_dim=rope.size, max_position_embeddings=rope.max_positions)
    config.rope_parameters = dict(rope.parameters)
    frequencies, scale = ROPE_INIT_FUNCTIONS[rope.kind](config)
    return RopeFrequencies(frequencies.numpy(), scale)
