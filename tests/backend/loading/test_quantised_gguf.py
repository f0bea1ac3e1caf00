"""A quantised GGUF file runs in its own types, and the user is told the truth about them."""

from itertools import cycle

import gguf
import numpy as np
import pytest

from backend import load_model
from backend.catalog.judgement.on_disk import judge
from backend.errors import NotEnoughMemoryError
from backend.weights.formats.choice import NATIVE_FORMATS
from gui.state.models.labels import describe_placement
from tests.support.blocks import random_gguf_bytes
from tests.support.gguf_files import save_as_gguf
from tests.support.models import load_engine, relative_error, save_tiny_model

KINDS = gguf.GGMLQuantizationType
SIZES = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4, "vocab_size": 272}
Q4_K_M = 15  # as `general.file_type`
TOKENS = list(range(40, 80))


@pytest.fixture(scope="module")
def floats(tmp_path_factory):
    folder = save_tiny_model(tmp_path_factory.mktemp("source"), **SIZES)
    return save_as_gguf(folder, folder / "floats.gguf")


def quantised(floats, target, types, recipe=None, unpacked=False):
    """A copy whose matrices are random, and take the `types` in turn.

    With `unpacked`, it holds the floats that the gguf package finds in them.
    """
    reader = gguf.GGUFReader(floats)
    writer = gguf.GGUFWriter(target, "llama")
    for key, field in reader.fields.items():
        if key.startswith(("llama.", "tokenizer.")):
            writer.add_key_value(key, field.contents(), *field.types)
    if recipe:
        writer.add_file_type(recipe)

    names = cycle(types)
    for seed, tensor in enumerate(reader.tensors):
        stored, kind = tensor.data, tensor.tensor_type
        if stored.ndim == 2:
            kind = KINDS[next(names)]
            stored = random_gguf_bytes(kind.name, stored.shape, seed, spread=0.05)
        if unpacked:
            stored, kind = gguf.dequantize(stored, kind), KINDS.F32
        writer.add_tensor(tensor.name, stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def logits(path, fast, int8=False):
    return np.reshape(load_engine(path, int8, fast=fast).extend(TOKENS), -1)


@pytest.mark.parametrize("fast", [True, False], ids=["cpu", "reference"])
def test_all_types_in_one_file_give_the_logits_of_their_floats(floats, tmp_path, fast):
    types = [*NATIVE_FORMATS, "TQ2_0", "F16"]
    packed = quantised(floats, tmp_path / "packed.gguf", types)
    unpacked = quantised(floats, tmp_path / "unpacked.gguf", types, unpacked=True)
    assert relative_error(logits(packed, fast), logits(unpacked, fast=False)) < 0.04


def test_the_switch_leaves_quantised_weights_as_they_are(floats, tmp_path):
    path = quantised(floats, tmp_path / "a.gguf", ["Q4_K", "Q4_K", "Q6_K"], Q4_K_M)
    footprint = judge(path, "a").footprint
    for int8 in (False, True):
        info = load_model(path, int8=int8).info
        assert (info.int8, describe_placement(info), info.notes) == (int8, "Q4_K_M · CPU", ())
        assert info.weight_bytes == pytest.approx(path.stat().st_size, rel=0.02)
        assert info.weight_bytes == (footprint.int8 if int8 else footprint.floats)
    assert np.array_equal(logits(path, fast=True, int8=True), logits(path, fast=True, int8=False))


@pytest.mark.parametrize(
    ("types", "int8", "shown", "note"),
    [
        (["Q4_K"], True, "Q4_K", ""),
        (["F16"], True, "int8", ""),
        (["F16"], False, "bfloat16", ""),
        (["Q4_K"] * 15 + ["TQ2_0"], True, "Q4_K", "% of this file's weights (TQ2_0) cannot run as"),
        (["TQ2_0"], False, "TQ2_0 as int8", "100% of this file's weights (TQ2_0) cannot run as"),
    ],
)
def test_the_format_that_is_shown_is_that_of_most_weights(floats, tmp_path, types, int8, shown, note):
    path = quantised(floats, tmp_path / "a.gguf", types)
    info = load_model(path, int8=int8).info
    footprint = judge(path, "a").footprint
    assert (info.engine, info.weight_format) == ("cpu", shown)
    assert info.weight_bytes == (footprint.int8 if int8 else footprint.floats)
    assert [note in each for each in info.notes] == ([True] if note else [])


def test_int8_is_not_offered_where_it_saves_nothing(floats, tmp_path, monkeypatch):
    def run_out(*_):
        raise MemoryError

    path = quantised(floats, tmp_path / "a.gguf", ["Q4_K"])
    monkeypatch.setattr("backend.loading.read.read", run_out)
    with pytest.raises(NotEnoughMemoryError, match="smaller quantisation") as ran_out:
        load_model(path, int8=False)

    monkeypatch.setattr("backend.loading.hardware.free_memory", lambda _: path.stat().st_size)
    with pytest.raises(NotEnoughMemoryError, match="close other programs") as too_large:
        load_model(path, int8=False)
    assert (ran_out.value.way_out, too_large.value.way_out) == (None, None)
