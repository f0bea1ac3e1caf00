"""Finds out what a network's cache can do, by trying it on a few tokens. No config says so reliably."""

import logging
import math
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from backend.engines.protocol import Logits
from backend.engines.reference.cache_copy import CacheCopy, recurrent_states
from backend.engines.reference.reader import CacheUse, Reader, cache_keyword
from backend.errors import NotEnoughMemoryError

_log = logging.getLogger(__name__)

_START = (3, 4, 5)
_REST = (6, 7, 8)
_PROBE = _START + _REST
_PROBE_STEPS = ((0, 3), (3, 5), (5, 6))  # a prompt, a later message, and a token of the reply
_DISTURBANCE = 100  # far more than rounding could swallow
# The last stands for a layer that keeps nothing, such as one that uses another's keys and values.
_KEY_VALUE_LAYERS = {"DynamicLayer", "DynamicSlidingWindowLayer", "DummyLayer"}

# Errors in the logits, as a share of their spread. A mishandled cache is mostly off by far more.
_TOLERANCE_IN_16_BITS = 0.15
_TOLERANCE_IN_32_BITS = 0.01
_NEGLIGIBLE_ERROR = 1e-4
_CLEAR_IMPROVEMENT = 10  # times


def best_cache_use(network: Any, device: torch.device) -> CacheUse:
    """The best way of caching under which a prompt read in parts gives the logits of one read at once."""
    expected = Reader(network, device, CacheUse.NONE).read([], _PROBE)

    def error_under(use: CacheUse) -> float:
        return _error_in_steps(Reader(network, device, use), expected)

    for use in _candidates(network):
        error = error_under(use)
        if error > _tolerance(network) or math.isnan(error):
            continue
        # Some networks forget their state when given several tokens at once. So short a prompt barely
        # shows that, but reading token by token then comes out much better.
        may_forget = use is CacheUse.APPEND_ONLY and error > _NEGLIGIBLE_ERROR
        if may_forget and error_under(CacheUse.TOKEN_BY_TOKEN) < error / _CLEAR_IMPROVEMENT:
            return CacheUse.TOKEN_BY_TOKEN
        # In 16 bits, rounding can hide even that.
        if use is CacheUse.APPEND_ONLY and _ignores_its_state(network, device):
            return CacheUse.TOKEN_BY_TOKEN
        return use
    return CacheUse.NONE


def suits_marks(network: Any, device: torch.device) -> bool:
    """Whether a network with an `APPEND_ONLY` cache can stop at a mark, and return to it later."""
    reader = Reader(network, device, CacheUse.APPEND_ONLY)
    try:
        reader.read([], _START)
        copy = CacheCopy.for_mark(reader.cache)
        return _copy_holds_all_state(reader, copy)
    except NotEnoughMemoryError:
        raise
    except Exception:
        _log.debug("This model's cache cannot be copied", exc_info=True)
        return False


def _copy_holds_all_state(reader: Reader, copy: CacheCopy) -> bool:
    """Not if the network keeps a part of its state outside the cache, such as in its layers."""
    expected = reader.read(_START, _REST[:1])
    reader.cache = copy.restore(reader.cache)
    return np.array_equal(reader.read(_START, _REST[:1]), expected)


@torch.inference_mode()
def _ignores_its_state(network: Any, device: torch.device) -> bool:
    """Whether a step of several tokens gives the same logits after its recurrent state was spoiled."""
    reader = Reader(network, device, CacheUse.APPEND_ONLY)
    reader.read([], _START)
    if not recurrent_states(reader.cache):
        return False
    undisturbed = reader.read(_START, _REST)

    reader.clear()
    reader.read([], _START)
    for state in recurrent_states(reader.cache):
        state.add_(_DISTURBANCE)
    return np.array_equal(reader.read(_START, _REST), undisturbed)


def _candidates(network: Any) -> list[CacheUse]:
    """Best first."""
    if not cache_keyword(network):
        return []
    recurrent = [CacheUse.APPEND_ONLY, CacheUse.TOKEN_BY_TOKEN]
    layer_classes = {type(layer).__name__ for layer in DynamicCache(config=network.config).layers}
    is_stateful = getattr(network, "_is_stateful", False)
    if layer_classes <= _KEY_VALUE_LAYERS and not is_stateful:
        return [CacheUse.CROPPABLE, *recurrent]
    return recurrent


def _tolerance(network: Any) -> float:
    """It asks the config, because in int8 a network may have no float weights whose type would tell."""
    in_16_bits = network.config.dtype in (torch.float16, torch.bfloat16)
    return _TOLERANCE_IN_16_BITS if in_16_bits else _TOLERANCE_IN_32_BITS


def _error_in_steps(reader: Reader, expected: Logits) -> float:
    """Infinite if the network fails with the reader's kind of cache."""
    try:
        for start, stop in _PROBE_STEPS:
            found = reader.read(_PROBE[:start], _PROBE[start:stop])
    except NotEnoughMemoryError:
        raise
    except Exception:
        _log.debug("%s does not suit this model", reader.cache_use, exc_info=True)
        return math.inf
    spread = float(expected.std()) or 1
    return float(abs(found - expected).mean()) / spread
