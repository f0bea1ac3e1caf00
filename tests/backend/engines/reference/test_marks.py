import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache

from backend.engines.protocol import CacheSaver, Mark, keep_common_prefix
from backend.engines.reference.cache_copy import CacheCopy, cache_size, recurrent_states
from backend.engines.reference.engine import ReferenceEngine
from backend.engines.reference.reader import cache_keyword
from tests.support.errors import refused
from tests.support.models import ODD_SIZES

TOKENS = np.random.default_rng(0).integers(1, 256, 60).tolist()
ENDING = [7, 8]
CHANGES = {
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention"],
        "head_dim": 16,
        "linear_key_head_dim": 16,
        "linear_value_head_dim": 16,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 2,
    },
    "gemma3_text": {
        "layer_types": ["sliding_attention", "full_attention"],
        "head_dim": 16,
        "sliding_window": 8,
    },
}
RECURRENT = ["lfm2", "qwen3_5_text"]


def tiny_network(kind):
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **ODD_SIZES | CHANGES[kind])).eval()


def start(network):
    return ReferenceEngine(network, torch.device("cpu"), prompt_step=512)


def read_and_mark(engine, lengths):
    for length in lengths:
        engine.extend(TOKENS[len(engine.tokens) : length])
        engine.mark()


def marked_lengths(engine):
    return sorted({engine.nearest_mark(length).length for length in range(len(engine.tokens))})


def no_memory(*_, **__):
    raise torch.OutOfMemoryError("CUDA out of memory.")


@pytest.mark.parametrize("kind", RECURRENT)
def test_a_mark_brings_a_recurrent_state_back_each_time(kind):
    engine = start(tiny_network(kind))
    assert engine.keeps_marks
    assert not engine.can_crop
    read_and_mark(engine, [10, 20])
    expected = engine.extend(ENDING)

    for _ in range(2):
        read_and_mark(engine, [30, 40])
        assert keep_common_prefix(engine, [*TOKENS[:20], 7, 9, 9]) == 20
        np.testing.assert_array_equal(engine.extend(ENDING), expected)
        assert marked_lengths(engine) == [0, 10, 20]


def test_a_copy_brings_back_what_has_left_a_sliding_window():
    network = tiny_network("gemma3_text")

    @torch.inference_mode()
    def read(cache, tokens):
        return network(torch.tensor([tokens]), **{cache_keyword(network): cache}).logits

    cache = DynamicCache(config=network.config)
    read(cache, TOKENS[:20])
    copy = CacheCopy.for_mark(cache)
    assert copy.size < cache_size(cache) / 2  # it has the window, but not the layer with full attention
    expected = read(cache, ENDING)
    read(cache, TOKENS)
    assert read(copy.restore(cache), ENDING).equal(expected)


def test_a_rewind_to_a_forgotten_mark_goes_to_the_one_before():
    engine = start(tiny_network("lfm2"))
    read_and_mark(engine, [20])
    for token in TOKENS[20:24]:
        engine.extend([token])
        engine.mark(passing=True)
    engine.extend(ENDING)
    assert marked_lengths(engine) == [0, 20, 23, 24]

    engine.rewind(Mark(22))
    assert engine.tokens == TOKENS[:20]


def test_a_network_with_a_state_outside_its_cache_gets_no_marks():
    network = tiny_network("lfm2")
    calls = []

    def drift(_module, _inputs, logits):  # too little to count as a wrong way of caching
        calls.append(None)
        return logits + 1e-5 * len(calls)

    network.lm_head.register_forward_hook(drift)
    engine = start(network)
    assert not engine.keeps_marks
    read_and_mark(engine, [10, 20])
    assert marked_lengths(engine) == [0]

    engine.restore_cache(engine.save_cache())
    assert engine.tokens == []


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_network_that_forgets_its_state_in_longer_steps_reads_token_by_token_without_marks(dtype):
    torch.manual_seed(0)
    config = AutoConfig.for_model("mamba", vocab_size=267, hidden_size=72, num_hidden_layers=2)
    network = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()

    def forget(_module, _inputs, arguments):
        """As this family does by itself in some releases of transformers."""
        if arguments["input_ids"].shape[1] > 1:
            for state in recurrent_states(arguments[cache_keyword(network)]):
                state.zero_()

    network.register_forward_pre_hook(forget, with_kwargs=True)
    engine = start(network)
    assert not engine.keeps_marks

    engine.extend([3, 4, 5])
    at_once = engine.extend([6, 7, 8])
    engine.rewind(engine.nearest_mark(0))
    engine.extend([3, 4, 5])
    one_by_one = [engine.extend([token]) for token in (6, 7, 8)]
    assert (at_once == one_by_one[-1]).all()


def test_running_out_of_memory_costs_only_the_mark_or_the_cache(monkeypatch):
    engine = start(tiny_network("lfm2"))
    read_and_mark(engine, [10])
    engine.extend(ENDING)
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "to", no_memory)
        engine.mark()
        with refused("Memory ran out"):
            engine.save_cache()
    engine.extend(ENDING)
    assert marked_lengths(engine) == [0, 10]

    monkeypatch.setattr(torch.Tensor, "to", no_memory)
    with refused("Memory ran out"):
        engine.rewind(Mark(10))
    assert engine.tokens == []


@pytest.mark.parametrize("kind", CHANGES)
def test_a_saved_cache_comes_back_with_its_marks(kind):
    engine = start(tiny_network(kind))
    assert isinstance(engine, CacheSaver)
    read_and_mark(engine, [10])
    expected_at_mark = engine.extend(TOKENS[10:20])
    size = engine.saved_cache_size()
    saved = engine.save_cache()
    assert saved.size == size > 0
    expected = engine.extend(ENDING)

    engine.rewind(Mark(0))
    engine.extend(TOKENS[::-1])
    engine.restore_cache(saved)
    assert engine.tokens == TOKENS[:20]
    np.testing.assert_array_equal(engine.extend(ENDING), expected)
    engine.rewind(engine.nearest_mark(10))
    np.testing.assert_array_equal(engine.extend(TOKENS[10:20]), expected_at_mark)
