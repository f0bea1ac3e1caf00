"""Tiny models to write as GGUF files, and the logits that such a file gives."""

import random
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers

from backend.catalog.judgement.on_disk import judge
from backend.loading.describe import describe
from backend.weights.formats.choice import formats_for
from backend.weights.formats.floats import FLOAT32
from tests.support.families import FAMILIES
from tests.support.models import save_tiny_model, true_logits
from tests.support.tokenizers import _wrap, byte_tokenizer
from tests.support.twin import twin_logits

TOKENS = random.Random(0).choices(range(256), k=90)

# These take out of a tiny config what a GGUF file cannot state.
_CHANGES = {
    "gemma2": {"query_pre_attn_scalar": 16},
    "gemma3": {"query_pre_attn_scalar": 16, "num_hidden_layers": 6, "layer_types": None},
    "ministral": {"sliding_window": 512},
    "mistral": {"sliding_window": None},
    "mixtral": {"sliding_window": None},
    "qwen2": {"use_sliding_window": False, "layer_types": None},
    "smollm3": {"num_hidden_layers": 4, "no_rope_layers": None},
}
_LEFT_OUT = ("mistral, window over a page",)
CASES = {
    name: (kind, changes | _CHANGES.get(name, {}))
    for name, (kind, changes) in FAMILIES.items()
    if name not in _LEFT_OUT
}


class Source(NamedTuple):
    folder: Path
    logits: np.ndarray  # transformers', after each of `TOKENS`


@cache
def source_of(case, parent, **more_changes):
    kind, changes = CASES[case]
    folder = parent / "sources" / " ".join([case, *map(str, more_changes.values())])
    save_tiny_model(folder, kind, steady_routers=False, **changes | more_changes)
    # llama.cpp wants at least one merge.
    texts = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ab"]
    merging = models.BPE({text: token for token, text in enumerate(texts)}, [("a", "b")])
    _wrap(Tokenizer(merging), byte_tokenizer().chat_template, False).save_pretrained(folder)
    return Source(folder, true_logits(folder, TOKENS))


def file_logits(path):
    """On the twin, in float32, with each quantised matrix in the format that the file has it in."""
    assert judge(path, "tiny").is_certain
    model = describe(path, "tiny")
    assert model.architecture, model.unsupported_because
    formats = formats_for(model.architecture, FLOAT32, model.stored_types)
    with model.files.open_checkpoint() as checkpoint:
        return twin_logits(model.architecture, formats, checkpoint, TOKENS)


def assert_same_logits(found, expected):
    assert abs(found - expected).max() < 0.001 * expected.std()
