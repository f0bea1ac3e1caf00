"""A made-up model whose layers all differ, with random weights. No published family is like it."""

from dataclasses import replace
from itertools import cycle

import torch
from transformers import AutoConfig

from backend.architectures.describe import describe
from backend.weights.checkpoint import Checkpoint
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.int8 import INT8
from tests.support.families import SHORT
from tests.support.models import ODD_SIZES

# Each layer is taken from a model of its own. The models share only the hidden size and the vocabulary.
_LAYERS = [
    (
        "qwen3",  # head norms, and a RoPE with a scale
        {
            "num_attention_heads": 4,
            "num_key_value_heads": 1,
            "head_dim": 22,
            "intermediate_size": 40,
            "rope_parameters": SHORT | {"rope_type": "yarn", "factor": 8.0},
        },
    ),
    (
        "gemma2",  # output norms, a cap on the scores, and GELU
        {
            "num_attention_heads": 3,
            "num_key_value_heads": 3,
            "head_dim": 80,
            "intermediate_size": 200,
            "layer_types": ["sliding_attention"] * 4,
            "sliding_window": 37,
            "query_pre_attn_scalar": 50,
            "attn_logit_softcapping": 2.0,
            "rms_norm_eps": 0.1,
        },
    ),
    ("smollm3", {"no_rope_layers": [0] * 4, "attention_bias": True, "mlp_bias": True}),  # no RoPE
    (
        "phi3",  # fused tensors, and RoPE on part of each head
        {
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "intermediate_size": 130,
            "sliding_window": 130,
            "partial_rotary_factor": 0.5,
        },
    ),
]


def mixed_architecture():
    models = []
    for kind, changes in _LAYERS:
        sizes = ODD_SIZES | {"num_hidden_layers": len(_LAYERS), "tie_word_embeddings": False} | changes
        models.append(describe(AutoConfig.for_model(kind, **sizes).to_dict()))
    layers = [model.layers[index] for index, model in enumerate(models)]
    layers[2] = replace(layers[2], residual_scale=0.5)
    return replace(models[0], layers=tuple(layers), embedding_scale=3.0, logit_scale=0.5, logit_cap=4.0)


def mixed_formats(architecture, float_format=BFLOAT16):
    """A cycle of three over four matrices a layer, so that each role occurs in both formats."""
    formats = zip(architecture.matrices(), cycle([INT8, float_format, float_format]), strict=False)
    return {matrix: float_format if matrix.stays_float else format for matrix, format in formats}


class _TensorsInMemory:
    def __init__(self, tensors):
        self._tensors = tensors

    def names(self):
        return list(self._tensors)

    def float_shape(self, name):
        return tuple(self._tensors[name].shape)

    def read(self, name):
        return self._tensors[name]


def checkpoint_of(tensors):
    return Checkpoint([_TensorsInMemory(tensors)])


def random_tensors(architecture):
    """Their numbers are exact in bfloat16. A norm's weights lie around 1, and all others around 0."""
    generator = torch.Generator().manual_seed(0)
    tensors = {}
    for name, shape in architecture.tensor_shapes().items():
        centre = 1 if name.endswith("norm.weight") else 0
        tensors[name] = (centre + 0.1 * torch.randn(shape, generator=generator)).bfloat16()
    return tensors


def random_checkpoint(architecture):
    return checkpoint_of(random_tensors(architecture))
