import numpy as np
import pytest

from backend.engines.cpu import paged_cache
from backend.engines.protocol import CacheSaver, Mark
from tests.support.errors import refused
from tests.support.models import load_engine
from tests.support.uneven_steps import TOKENS

ENDING = [7, 8]


@pytest.fixture(scope="module")
def loaded(tiny_folder):
    return load_engine(tiny_folder, int8=True, fast=True)


@pytest.fixture
def engine(loaded):
    loaded.rewind(Mark(0))
    return loaded


def cold_logits(engine, length):
    """Those of ENDING, after the first `length` tokens were read into an empty cache."""
    engine.rewind(Mark(0))
    if length:
        engine.extend(TOKENS[:length])
    return engine.extend(ENDING)


@pytest.mark.parametrize("length", [0, 1, 127, 128, 129, 256])
def test_a_mark_gives_the_logits_of_a_cold_start_each_time(engine, length):
    expected = cold_logits(engine, length)
    engine.rewind(engine.nearest_mark(length))
    mark = engine.mark()
    for _ in range(2):
        engine.extend(TOKENS[::-1])
        engine.rewind(mark)
        assert engine.tokens == TOKENS[:length]
        np.testing.assert_array_equal(engine.extend(ENDING), expected)


@pytest.mark.parametrize(("length", "pages"), [(0, 0), (1, 1), (128, 1), (129, 2), (300, 3)])
def test_a_saved_cache_gives_the_logits_of_a_cold_start(engine, length, pages):
    assert isinstance(engine, CacheSaver)
    expected = cold_logits(engine, length)
    engine.rewind(engine.nearest_mark(length))
    size = engine.saved_cache_size()
    saved = engine.save_cache()
    assert saved.tokens == tuple(TOKENS[:length])
    (saved_pages,) = saved.contents.pages
    assert len(saved_pages) == pages
    assert saved.size == size == sum(page.nbytes for page in saved_pages.values())
    np.testing.assert_array_equal(engine.extend(ENDING), expected)  # saving left the cache as it was

    engine.rewind(Mark(0))
    engine.extend(TOKENS[::-1])
    engine.restore_cache(saved)
    assert engine.tokens == TOKENS[:length]
    np.testing.assert_array_equal(engine.extend(ENDING), expected)


def no_memory(*_):
    raise MemoryError


def test_running_out_of_memory_leaves_the_cache_as_it_was(engine, monkeypatch):
    expected = cold_logits(engine, 100)
    engine.rewind(engine.nearest_mark(100))
    monkeypatch.setattr(paged_cache, "aligned_zeros", no_memory)
    with refused("Memory ran out"):
        engine.extend(TOKENS)
    np.testing.assert_array_equal(engine.extend(ENDING), expected)


def test_without_memory_to_copy_a_shared_page_the_cache_stays_as_it_was(engine, monkeypatch):
    expected = cold_logits(engine, 100)
    engine.rewind(engine.nearest_mark(100))
    engine.save_cache()
    with monkeypatch.context() as patch, refused("Memory ran out"):
        patch.setattr(paged_cache, "aligned_zeros", no_memory)
        engine.extend(ENDING)
    np.testing.assert_array_equal(engine.extend(ENDING), expected)
