"""Kernels check no bounds, so whatever is wrong with a file must be refused before an engine starts."""

import math
import random
import re
import shutil

import gguf
import numpy as np
import pytest

from backend import CaesuraError, load_model
from backend.catalog.judgement.on_disk import judge
from backend.loading import guards, start
from backend.weights.gguf.header import read_header
from tests.support.errors import assert_plain_sentence, refused
from tests.support.gguf_files import save_as_gguf
from tests.support.models import load_engine, save_tiny_model

SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4}
QUERIES = "blk.1.attn_q.weight"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("source"), **SIZES)


@pytest.fixture(scope="module")
def whole(folder, tmp_path_factory):
    return save_as_gguf(folder, tmp_path_factory.mktemp("whole") / "a.gguf", "Q8_0")


@pytest.fixture
def file(whole, tmp_path):
    return shutil.copy(whole, tmp_path / "a.gguf")


@pytest.fixture(scope="module")
def places(whole):
    """For each number in the header that can be damaged, its place and its type. By the gguf package."""
    reader = gguf.GGUFReader(whole)
    found = {}

    def note(key, part):
        found[key] = (part.ctypes.data - reader.data.ctypes.data, part.dtype)

    for name, field in reader.fields.items():
        if field.types != [gguf.GGUFValueType.STRING]:
            note(name, field.parts[4] if field.types[0] == gguf.GGUFValueType.ARRAY else field.parts[-1])
    for tensor in reader.tensors:
        *_, dimensions, shape, kind, offset = tensor.field.parts
        parts = {
            "dimensions": dimensions,
            "columns": shape,
            "rows": shape[-1:],
            "type": kind,
            "offset": offset,
        }
        for what, part in parts.items():
            note(f"{tensor.name} {what}", part)
        found[f"{tensor.name} data"] = (tensor.data_offset, np.dtype("f2" if len(shape) == 2 else "f4"))
    return found


def change(file, place, value):
    """`value` may be a function of the number that stands there."""
    offset, dtype = place
    number = np.memmap(file, dtype, "r+", offset, shape=1)
    number[0] = value(number[0].item()) if callable(value) else value
    number.flush()


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(guards, "release_memory", lambda: None)  # most of a tiny model's loading time


@pytest.fixture
def no_engine(monkeypatch):
    monkeypatch.setattr(start, "start", lambda *_: pytest.fail("an engine was started"))


@pytest.mark.parametrize(
    ("what", "value", "cause"),
    [
        ("GGUF.version", 9, "version of GGUF"),
        ("GGUF.tensor_count", 2**63, "number of tensors"),
        ("GGUF.kv_count", 2**40, "number of fields"),
        ("tokenizer.ggml.tokens", 2**40, "length of its lists"),
        (f"{QUERIES} offset", 0, "overlap"),
        (f"{QUERIES} offset", lambda offset: offset + 32, "overlap"),
        (f"{QUERIES} offset", lambda offset: offset + 1, "not aligned"),
        (f"{QUERIES} offset", 2**64 - 32, "cut short"),
        (f"{QUERIES} columns", 48, "no whole blocks of Q8_0"),
        (f"{QUERIES} columns", 32, "q.*size"),
        (f"{QUERIES} rows", 63, "q.*size"),
        (f"{QUERIES} rows", 0, "q.*size"),
        (f"{QUERIES} rows", 2**62, "which no real model has"),
        (f"{QUERIES} dimensions", 2**31, "which no real model has"),
        (f"{QUERIES} type", 99, "type 99"),
        (f"{QUERIES} type", gguf.GGMLQuantizationType.Q4_K, "no whole blocks of Q4_K"),
        (f"{QUERIES} type", gguf.GGMLQuantizationType.I8, "cannot read"),
        (f"{QUERIES} data", math.nan, "not a number"),
        ("token_embd.weight data", -math.inf, "infinite"),
        ("output_norm.weight data", math.inf, "infinite"),
        ("llama.embedding_length", 128, "size"),
        ("llama.block_count", 3, "lacks weights"),
        ("llama.block_count", 1, "blk.1"),
        ("llama.rope.freq_base", math.nan, "freq_base"),
        ("llama.attention.layer_norm_rms_epsilon", -1, "epsilon"),
    ],
)
def test_each_fault_is_named(file, places, no_engine, what, value, cause):
    change(file, places[what], value)
    with refused(cause):
        load_model(file)


def test_a_file_that_is_cut_anywhere_is_refused(file, whole, places, no_engine):
    seeded = random.Random(0)
    content = whole.read_bytes()
    header_end, _ = places["token_embd.weight data"]
    for size in [
        4,
        *seeded.sample(range(4, header_end), 40),
        *seeded.sample(range(4, len(content) - 32), 20),
    ]:
        file.write_bytes(content[:size])
        with refused("not a whole GGUF file|cut short"):
            load_model(file)


@pytest.mark.parametrize("gap", [(0.6, 1), (0.3, 0.8)], ids=["at the end", "in the middle"])
@pytest.mark.parametrize("fast", [True, False])
def test_a_file_with_zeros_where_a_download_has_not_come_is_refused(file, places, no_engine, gap, fast):
    first_layer = min(offset for what, (offset, _) in places.items() if re.fullmatch(r"blk.* data", what))
    layers = np.memmap(file, np.uint8, "r+", first_layer)
    start, end = (round(share * len(layers)) for share in gap)
    layers[start:end] = 0
    layers.flush()
    with refused("only zeros, like an unfinished download"):
        load_engine(file, int8=True, fast=fast)


def assert_tensors_can_be_read(file):
    """Worked out anew, with the gguf package's sizes."""
    end = 0
    for place in sorted(read_header(file).tensors.values(), key=lambda place: place.start):
        block_columns, block_bytes = gguf.GGML_QUANT_SIZES[place.kind]
        assert place.start >= end and place.shape[-1] % block_columns == 0
        end = place.start + math.prod(place.shape) // block_columns * block_bytes
    assert end <= file.stat().st_size


def test_a_header_with_any_bytes_changed_is_refused_or_safe(file, whole, places):
    seeded = random.Random(0)
    content = whole.read_bytes()
    header_end, _ = places["token_embd.weight data"]
    numbers = [offset for offset, _ in places.values() if offset < header_end]
    refusals = 0
    for _ in range(400):
        damaged = bytearray(content)
        for _ in range(seeded.randint(1, 3)):
            damaged[seeded.choice(numbers) + seeded.randrange(-8, 8)] = seeded.randrange(256)
        file.write_bytes(damaged)
        try:
            judge(file, "a.gguf")
        except CaesuraError as error:
            assert_plain_sentence(str(error), r"a\.gguf")
            refusals += 1
        else:
            assert_tensors_can_be_read(file)
    assert 200 < refusals < 400


def test_a_file_with_any_number_changed_is_refused_or_gives_finite_logits(whole, places, tmp_path):
    seeded = random.Random(0)
    outcomes = set()
    for trial, what in enumerate(seeded.sample(sorted(places), 60)):
        file = shutil.copy(whole, tmp_path / f"{trial}.gguf")
        is_float = places[what][1].kind == "f"
        values = [math.nan, math.inf, 0, -1] if is_float else [0, 1, 2, 32, lambda number: 2 * number, 255]
        change(file, places[what], seeded.choice(values))
        try:
            engine = load_engine(file, int8=True, fast=True)
        except CaesuraError as error:
            assert_plain_sentence(str(error), rf"{trial}\.gguf")
            outcomes.add("refused")
        else:
            assert np.isfinite(engine.extend([0])).all(), what
            outcomes.add("loaded")
    assert outcomes == {"refused", "loaded"}


def test_another_kind_of_file_under_that_name(folder, tmp_path):
    with refused("not a GGUF file"):
        load_model(shutil.copy(folder / "config.json", tmp_path / "named.gguf"))


def split(folder, target, tensors_in_each=8, **metadata):
    target.mkdir()
    save_as_gguf(folder, target / "m.gguf", "Q8_0", split_at=tensors_in_each, **metadata)
    return sorted(target.iterdir())


@pytest.fixture
def parts(folder, tmp_path):
    return split(folder, tmp_path / "split", **{"general.sampling.temp": 0.25})


def test_a_split_file_loads_from_any_part_as_the_whole_does(parts, whole):
    info = load_model(parts[-1]).info
    assert (info.name, info.defaults.temperature) == (str(parts[0]), 0.25)
    logits = [
        load_engine(name, int8=True, fast=True).extend([1, 2, 3])
        for name in (parts[1], parts[0].parent, whole)
    ]
    assert np.array_equal(logits[0], logits[2]) and np.array_equal(logits[1], logits[2])


@pytest.mark.parametrize("missing", range(3))
def test_a_missing_part_is_named(parts, no_engine, missing):
    parts[missing].unlink()
    for name in (parts[missing - 1], parts[0].parent):
        with refused(f"{parts[missing].name} is missing; put all 3 parts"):
            load_model(name)


def test_a_part_that_is_cut_short_or_out_of_place_is_named(parts, no_engine):
    parts[1].write_bytes(parts[1].read_bytes()[:-100])
    with refused(f"{parts[1].name} is cut short"):
        load_model(parts[0])
    shutil.copy(parts[2], parts[1])
    with refused(f"{parts[1].name} .* not part 2 of 3"):
        load_model(parts[0])
    with refused("is one of 3 parts"):
        load_model(parts[0].rename(parts[0].with_name("m.gguf")))


@pytest.mark.parametrize(
    ("changes", "tensors_in_each"),
    [({"tie_word_embeddings": True}, 8), ({}, 7), ({"intermediate_size": 64}, 8)],
    ids=["other tensors", "cut elsewhere", "other shapes"],
)
def test_a_part_of_another_model_is_named(parts, tmp_path, no_engine, changes, tensors_in_each):
    other = save_tiny_model(tmp_path / "source", **SIZES | changes)
    shutil.copy(split(other, tmp_path / "other", tensors_in_each)[1], parts[1])
    with refused(f"{parts[1].name} (is a part of another model|has another size)"):
        load_model(parts[0])
