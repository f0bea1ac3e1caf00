"""Each layer has its own sizes and options, and each matrix its own format."""

import numpy as np
import pytest

from backend.engines.cpu import engine as cpu_engine
from backend.engines.cpu.start import read_weights, start_engine
from backend.engines.protocol import Mark
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from backend.weights.memory import weight_bytes
from tests.support.mixed_model import mixed_architecture, mixed_formats, random_checkpoint
from tests.support.twin import twin_logits
from tests.support.uneven_steps import TOKENS, in_uneven_steps

ARCHITECTURE = mixed_architecture()
CHECKPOINT = random_checkpoint(ARCHITECTURE)
FORMATS = {
    "mixed": mixed_formats(ARCHITECTURE),
    "int8": same_format(ARCHITECTURE, INT8),
    "bfloat16": same_format(ARCHITECTURE, BFLOAT16),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """All formats name one source, so the conversion cache has to tell them apart."""
    source = tmp_path_factory.mktemp("mixed") / "model.safetensors"
    source.touch()
    return lambda formats: read_weights(ARCHITECTURE, formats, CHECKPOINT, [source], lambda done, total: None)


def start(weights):
    return start_engine(ARCHITECTURE, weights, prompt_step=120, report_compiling=lambda: None)


def assert_close(found, expected):
    assert abs(found - expected).max() < 0.005 * expected.std()


@pytest.mark.parametrize("threads", [1, 13])
@pytest.mark.parametrize("formats", FORMATS.values(), ids=FORMATS)
def test_it_matches_the_torch_twin(read, monkeypatch, formats, threads):
    monkeypatch.setattr(cpu_engine, "start_threads", lambda: threads)
    weights = read(formats)
    assert len(weights.memory) == weight_bytes(ARCHITECTURE, formats, in_panels=True)
    expected = twin_logits(ARCHITECTURE, formats, CHECKPOINT, TOKENS)
    assert_close(in_uneven_steps(start(weights)), expected)


def test_scoring_only_the_last_token_changes_nothing(read):
    engine = start(read(FORMATS["mixed"]))
    for length in (1, 35, 36, 37, 73, 300):  # around the ends of attention's batches of rows
        engine.rewind(Mark(0))
        expected = engine.extend_scoring_each(TOKENS[:length])[-1]
        engine.rewind(Mark(0))
        np.testing.assert_array_equal(engine.extend(TOKENS[:length]), expected)
