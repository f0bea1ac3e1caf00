"""Made-up models against the twin. Their layers differ in sizes and options, and their matrices in format."""

from functools import partial

import numpy as np
import pytest

from backend.engines.cpu import runner
from backend.engines.cpu.program import extensions_for
from backend.engines.cpu.start import read_weights, start_engine
from backend.engines.protocol import Mark
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import same_format
from backend.weights.formats.int8 import INT8
from backend.weights.memory import weight_bytes
from tests.support.cpu import assert_close, start_on_random_weights
from tests.support.mixed_model import mixed_architecture, mixed_formats, random_checkpoint
from tests.support.modern_model import Maker, modern_architecture
from tests.support.twin import twin_logits
from tests.support.uneven_steps import TOKENS, in_uneven_steps


def with_mixers(make, *mixers):
    return make.model([make.layer(mixer, make.dense()) for mixer in mixers])


MAKE = Maker()
MODELS = {"mixed": mixed_architecture(), "modern": modern_architecture(every_expert=True)}
UNUSUAL_MODELS = {
    "heads of 512": with_mixers(MAKE, MAKE.attention(heads=8, kv_heads=1, head_size=512)),
    "no attention": with_mixers(MAKE, MAKE.convolution(), MAKE.delta_net()),
    "a shared cache with gates": with_mixers(
        MAKE, MAKE.attention(), MAKE.attention(heads=4, cache_of=0, has_output_gate=True)
    ),
}
FORMATS = {
    "mixed": mixed_formats,
    "int8": partial(same_format, format=INT8),
    "bfloat16": partial(same_format, format=BFLOAT16),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """All models and formats name this one, so the conversion cache has to tell them apart."""
    path = tmp_path_factory.mktemp("mixed") / "model.safetensors"
    path.touch()
    return path


@pytest.mark.parametrize("choose_formats", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("architecture", MODELS.values(), ids=MODELS)
def test_it_matches_the_torch_twin(source, monkeypatch, architecture, choose_formats):
    formats = choose_formats(architecture)
    checkpoint = random_checkpoint(architecture)
    weights = read_weights(architecture, formats, checkpoint, [source], lambda done, total: None)
    assert len(weights.memory) == weight_bytes(architecture, formats, in_panels=True)

    expected = twin_logits(architecture, formats, checkpoint, TOKENS)
    for threads in (1, 13):
        monkeypatch.setattr(runner, "start_threads", partial(int, threads))
        engine = start_engine(architecture, weights, prompt_step=120, report_compiling=lambda: None)
        assert_close(in_uneven_steps(engine), expected)


@pytest.mark.parametrize("architecture", UNUSUAL_MODELS.values(), ids=UNUSUAL_MODELS)
def test_an_unusual_model_matches_the_torch_twin(architecture):
    formats = mixed_formats(architecture)
    expected = twin_logits(architecture, formats, random_checkpoint(architecture), TOKENS)
    assert_close(in_uneven_steps(start_on_random_weights(architecture, formats)), expected)


@pytest.mark.parametrize(
    "architecture", [*MODELS.values(), *UNUSUAL_MODELS.values()], ids=[*MODELS, *UNUSUAL_MODELS]
)
def test_scoring_only_the_last_token_changes_nothing(architecture):
    engine = start_on_random_weights(architecture, mixed_formats(architecture))
    for length in (1, 6, 8, 9, 24, 25, 73, 300):  # around the ends of attention's batches of rows
        engine.rewind(Mark(0))
        expected = engine.extend_scoring_each(TOKENS[:length])[-1]
        engine.rewind(Mark(0))
        np.testing.assert_array_equal(engine.extend(TOKENS[:length]), expected)


def test_a_model_waits_only_for_the_kernels_that_it_uses():
    assert extensions_for(MODELS["mixed"]) == set()
    assert extensions_for(UNUSUAL_MODELS["no attention"]) == {"recurrent"}
    assert extensions_for(MODELS["modern"]) == {"experts", "recurrent"}
