"""A model whose tensors are in all of GGUF's types gives the logits of the same weights as floats."""

from itertools import cycle

import pytest
import torch
from transformers import AutoConfig

from backend.architectures.describe import describe
from backend.engines.twin.weights import read_weights
from backend.weights import memory
from backend.weights.formats.choice import NATIVE_FORMATS, formats_for
from backend.weights.formats.floats import FLOAT32
from backend.weights.formats.format import MixedFormat, same_format
from backend.weights.formats.int8 import INT8
from backend.weights.formats.mixed import format_of_parts
from tests.support.blocks import checkpoint_in
from tests.support.models import relative_error
from tests.support.twin import twin_logits

SIZES = {
    "hidden_size": 256,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 1,
    "vocab_size": 50,
}
MODELS = {
    "llama": SIZES | {"tie_word_embeddings": True, "attention_bias": True},
    "mixtral": SIZES | {"num_local_experts": 3, "num_experts_per_tok": 2},
}
TOKENS = [3, 41, 5, 9, 26]


def architecture_of(kind):
    return describe(AutoConfig.for_model(kind, **MODELS[kind]).to_dict())


def a_format_for_each_tensor(architecture, choices):
    choices = cycle(choices)
    formats = {}
    for matrix in architecture.matrices():
        by_tensor = {part.tensor: FLOAT32 if matrix.stays_float else next(choices) for part in matrix.parts}
        formats[matrix] = format_of_parts(matrix, [by_tensor[part.tensor] for part in matrix.parts])
    return formats


@pytest.mark.parametrize("kind", MODELS)
def test_mixed_matrices_give_the_logits_of_their_unpacked_weights(kind):
    architecture = architecture_of(kind)
    stored = a_format_for_each_tensor(architecture, [*NATIVE_FORMATS.values(), FLOAT32])
    checkpoint = checkpoint_in(architecture, stored)
    formats = formats_for(architecture, FLOAT32, checkpoint.stored_types(architecture))
    assert formats == stored
    assert any(
        isinstance(formats[matrix], MixedFormat) for matrix in formats if matrix.experts or kind == "llama"
    )

    expected = twin_logits(architecture, same_format(architecture, FLOAT32), checkpoint, TOKENS)
    found = twin_logits(architecture, formats, checkpoint, TOKENS)
    assert relative_error(torch.tensor(found), torch.tensor(expected)) < 1e-4


def test_an_int8_section_rotates_its_own_inputs():
    architecture = architecture_of("llama")
    stored = a_format_for_each_tensor(architecture, [NATIVE_FORMATS["Q4_K"], FLOAT32])
    checkpoint = checkpoint_in(architecture, stored, spread=0.03)
    formats = formats_for(architecture, INT8, checkpoint.stored_types(architecture))
    assert formats[architecture.layers[0].mixer.qkv.weight].name == "int8+Q4_K+int8"

    expected = twin_logits(architecture, same_format(architecture, FLOAT32), checkpoint, TOKENS)
    found = twin_logits(architecture, formats, checkpoint, TOKENS)
    assert relative_error(torch.tensor(found), torch.tensor(expected)) < 0.1


@pytest.mark.parametrize("kind", MODELS)
def test_the_weights_take_the_memory_that_is_planned(kind):
    architecture = architecture_of(kind)
    formats = a_format_for_each_tensor(architecture, NATIVE_FORMATS.values())
    checkpoint = checkpoint_in(architecture, formats)
    weights = read_weights(architecture, formats, checkpoint, torch.device("cpu"), lambda done, total: None)
    tensors = [*weights.vectors.values()]
    for rows in weights.matrices.values():
        tensors += [rows.values] if rows.scales is None else [rows.values, rows.scales]
    assert sum(tensor.nbytes for tensor in tensors) == memory.weight_bytes(architecture, formats, False)
