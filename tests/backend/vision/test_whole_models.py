"""Every kind that sees, against transformers' whole model on random weights."""

import pytest

from backend.architectures.towers import TOWERS
from backend.loading.info import LoadOptions
from backend.loading.load import load_local
from backend.progress import Reporter
from tests.support.families import WRAPPED
from tests.support.seeing import SEEING, WholeModel, assert_reads_as_transformers

ON_THE_REFERENCE_ENGINE = ["idefics3", "gemma3", "gemma4, looking ahead", "qwen3-vl", "qwen3.5"]


def load(folder, int8=False, fast=True):
    parts = load_local(str(folder), LoadOptions("cpu", int8, allow_fast=fast), Reporter())
    assert parts.info.engine == ("cpu" if fast else "reference")
    assert parts.info.sees
    return parts


def test_every_kind_with_a_tower_has_a_case():
    known = {kind for kind, _ in WRAPPED.values()}
    assert {kind for kind, _ in SEEING.values()} == TOWERS.keys() & known


@pytest.mark.parametrize("case", SEEING)
def test_the_cpu_engine(seeing_folder, case):
    parts = load(seeing_folder(case))
    assert_reads_as_transformers(
        parts.engine, parts.vocabulary.sight, WholeModel(seeing_folder(case)), tolerance=0.001
    )


@pytest.mark.parametrize("case", ON_THE_REFERENCE_ENGINE)
def test_the_reference_engine(seeing_folder, case):
    parts = load(seeing_folder(case), fast=False)
    assert_reads_as_transformers(
        parts.engine, parts.vocabulary.sight, WholeModel(seeing_folder(case)), tolerance=1e-4
    )


@pytest.mark.parametrize("fast", [True, False])
def test_int8(seeing_folder, fast):
    folder = seeing_folder("gemma3")
    parts = load(folder, int8=True, fast=fast)
    assert_reads_as_transformers(parts.engine, parts.vocabulary.sight, WholeModel(folder), tolerance=0.035)
