"""Pictures on the card and on a split model, against transformers' whole model."""

from functools import cache

import numpy as np
import pytest
import torch

from backend.engines.gpu import read_weights
from backend.engines.gpu.engine import CudaEngine
from backend.engines.picture_tokens import Grid, LookAhead, PictureToken, Tile
from backend.engines.split.shares import splits_of
from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.generation.vocabulary import Vocabulary
from backend.loading.describe import describe
from backend.loading.sight import longest_whole_tile, sight_of
from backend.weights.formats.floats import BFLOAT16, FLOAT32
from backend.weights.formats.format import same_format
from tests.support.gpu import DEVICE, read_model
from tests.support.models import relative_error

pytest.importorskip("PIL")
from tests.support.seeing import (
    WholeModel,
    assert_reads_as_transformers,
    save_seeing_model,
)

STEP = 24  # shorter than a picture
TOLERANCE = 0.001 if DEVICE == "cpu" else 0.02  # a card runs the tower in 16 bits


@pytest.fixture(scope="module")
def seeing(tmp_path_factory):
    """Gives a case's folder, its description and its sight."""

    @cache
    def prepare(case):
        folder = save_seeing_model(tmp_path_factory.mktemp("seeing"), case)
        model = describe(folder, case)
        sight, _ = sight_of(model, Vocabulary(model.files.tokenizer()), torch.device(DEVICE), True)
        return folder, model, sight

    return prepare


def on_card(folder, model):
    architecture, weights = read_model(folder, DEVICE, torch.float32, int8=False)
    forward_pass = ForwardPass(architecture, TorchOperations(weights, torch.float32))
    return CudaEngine(forward_pass, 512, STEP, longest_whole_tile(model))


@pytest.mark.parametrize("case", ["gemma3", "gemma4, looking ahead", "qwen3-vl", "qwen3.5"])
def test_on_the_card(seeing, case):
    folder, model, sight = seeing(case)
    assert_reads_as_transformers(on_card(folder, model), sight, WholeModel(folder), TOLERANCE)


def test_tritons_kernels_take_a_picture_as_the_twin_does(build, tiny_folder):
    """A made-up tile with every need at once, which is short, since Triton's interpreter is slow."""
    pytest.importorskip("triton")
    from backend.engines.gpu.fused import FusedOperations

    embeddings = np.random.default_rng(0).normal(size=(4, 2, 72)).astype(np.float32)
    tile = Tile(
        "made up", 4, lambda _: embeddings, look_ahead=LookAhead.EVERYWHERE, grid=Grid(2, 2, (2, 2, 2))
    )
    tokens = [*(PictureToken(9, tile, index) for index in range(4)), 5]
    expected = build(tiny_folder, torch.float32).extend(tokens)
    found = build(tiny_folder, torch.float32, operations=FusedOperations).extend(tokens)
    assert relative_error(found, expected) < TOLERANCE


@pytest.mark.parametrize("case", ["gemma3", "qwen3-vl", "qwen3-vl moe"])
def test_split_with_the_cpu(seeing, case):
    pytest.importorskip("numba")
    from backend.engines.split.engine import SplitEngine
    from tests.support.cpu import cpu_weights

    folder, model, sight = seeing(case)
    split = splits_of(model.architecture)[0]  # one layer on the CPU, or the experts of one
    with model.files.open_checkpoint() as checkpoint:
        on_cpu = cpu_weights(split.on_cpu(), same_format(model.architecture, BFLOAT16), checkpoint)
        formats = same_format(model.architecture, FLOAT32)
        weights = read_weights(split.on_card(), formats, checkpoint, torch.device(DEVICE), lambda *_: None)
    forward_pass = ForwardPass(split.on_card(), TorchOperations(weights, torch.float32))
    engine = SplitEngine(split, forward_pass, on_cpu, 512, STEP, longest_whole_tile(model))
    assert_reads_as_transformers(engine, sight, WholeModel(folder), TOLERANCE)
