"""The twin is the oracle for the engines' kernels, so it is itself held to transformers."""

import numpy as np
import pytest
from transformers import AutoConfig

from backend.architectures.describe import describe
from backend.weights.checkpoint import open_safetensors
from backend.weights.formats.floats import FLOAT32
from backend.weights.formats.format import same_format
from tests.support.families import FAMILIES
from tests.support.models import save_tiny_model, true_logits
from tests.support.twin import twin_logits

TOKENS = np.random.default_rng(0).integers(1, 256, 140).tolist()  # longer than every sliding window


@pytest.mark.parametrize("family", FAMILIES)
def test_the_logits_after_every_token_match_transformers(tmp_path, family):
    kind, changes = FAMILIES[family]
    folder = save_tiny_model(tmp_path, kind, **changes)
    architecture = describe(AutoConfig.from_pretrained(folder).to_dict())
    with open_safetensors([folder / "model.safetensors"]) as checkpoint:
        found = twin_logits(architecture, same_format(architecture, FLOAT32), checkpoint, TOKENS)
    expected = true_logits(folder, TOKENS)
    assert abs(found - expected).max() < 0.001 * expected.std()
