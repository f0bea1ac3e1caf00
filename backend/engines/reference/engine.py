"""The engine for any transformers causal model, and the truth that faster engines are tested against."""

import inspect
import logging
import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

import torch
from transformers import DynamicCache

from backend.engines.protocol import Logits, Mark
from backend.errors import NotEnoughMemoryError, is_out_of_memory, out_of_memory_in_reply

_log = logging.getLogger(__name__)
_CACHE_KEYWORDS = ("cache", "past_key_values", "cache_params", "state")
_KEY_VALUE_LAYERS = {"DynamicLayer", "DynamicSlidingWindowLayer"}
_PROBE = (3, 4, 5, 6, 7, 8)
_NEGLIGIBLE_ERROR = 1e-4


class _CacheUse(Enum):
    CROPPABLE = auto()  # keys and values for each token
    APPEND_ONLY = auto()  # a recurrent state
    TOKEN_BY_TOKEN = auto()  # a recurrent state that, once begun, takes one token a call
    NONE = auto()


class ReferenceEngine:
    name = "reference"

    def __init__(self, network: Any, device: torch.device, prompt_step: int) -> None:
        self.prompt_step = prompt_step
        self.tokens: list[int] = []
        self._network = network
        self._device = device  # an offloaded network takes its own to be "meta"
        self._cache: Any = None
        self._accepted = inspect.signature(network.forward).parameters
        self._cache_keyword = next((name for name in _CACHE_KEYWORDS if name in self._accepted), "")
        self._cache_use = _CacheUse.NONE
        self._choose_cache_use()
        self.can_crop = self._cache_use is _CacheUse.CROPPABLE
        self.keeps_marks = self.can_crop

    def extend(self, tokens: Sequence[int]) -> Logits:
        try:
            if self._cache_use is _CacheUse.TOKEN_BY_TOKEN and self.tokens:
                return [self._forward([token]) for token in tokens][-1]
            return self._forward(tokens)
        except BaseException as error:
            # Some layers may have stored the new tokens and others not.
            self._clear()
            if is_out_of_memory(error):
                raise out_of_memory_in_reply() from error
            raise

    def mark(self) -> Mark:
        return Mark(len(self.tokens))

    def nearest_mark(self, length: int) -> Mark:
        if length >= len(self.tokens):
            return Mark(len(self.tokens))
        return Mark(length if self.can_crop else 0)

    def rewind(self, mark: Mark) -> None:
        self.crop(mark.length)

    @torch.inference_mode()
    def crop(self, length: int) -> None:
        if length >= len(self.tokens):
            return
        if length and self.can_crop:
            self._cache.crop(length - len(self.tokens))
            del self.tokens[length:]
        else:
            self._clear()

    def _clear(self) -> None:
        self.tokens = []
        # Made without the model's config, the cache keeps tokens that leave a sliding window.
        # The mask still hides them, and a stop or a retry need not read the whole chat again.
        self._cache = DynamicCache() if self._cache_use is _CacheUse.CROPPABLE else None

    @torch.inference_mode()
    def _forward(self, tokens: Sequence[int]) -> Logits:
        caching = self._cache_use is not _CacheUse.NONE
        fed = list(tokens) if caching else [*self.tokens, *tokens]
        end = len(self.tokens) + len(tokens)
        device = self._device
        positions = torch.arange(end - len(fed), end, device=device)
        offered = {
            "use_cache": caching,
            "logits_to_keep": 1,
            "position_ids": positions[None],
            "cache_position": positions,
            self._cache_keyword: self._cache,
        }
        arguments = {name: value for name, value in offered.items() if name in self._accepted}
        output = self._network(input_ids=torch.tensor([fed], device=device), **arguments)
        if caching and self._cache_use is not _CacheUse.CROPPABLE:
            self._cache = output[self._cache_keyword]
        self.tokens += tokens
        return output.logits[0, -1].float().cpu().numpy()  # type: ignore[no-any-return]

    def _choose_cache_use(self) -> None:
        """Takes the best way of caching under which a prompt read in parts gives the right logits."""
        expected = self.extend(_PROBE)
        # Wide enough for the rounding of 16-bit floats; a mishandled cache is mostly off by far more.
        # The config says which: in int8, a network whose norms have no weights holds no floats to ask.
        tolerance = 0.15 if self._network.config.dtype in (torch.float16, torch.bfloat16) else 0.01
        for use in self._candidates():
            error = self._error_under(use, expected)
            if error <= tolerance:
                break
        # Given several tokens at once, Mamba forgets its state, which so short a prompt barely shows.
        may_forget = use is _CacheUse.APPEND_ONLY and error > _NEGLIGIBLE_ERROR
        if may_forget and self._error_under(_CacheUse.TOKEN_BY_TOKEN, expected) < error / 10:
            use = _CacheUse.TOKEN_BY_TOKEN
        self._cache_use = use
        self._clear()

    def _error_under(self, use: _CacheUse, expected: Logits) -> float:
        """As a share of the logits' spread."""
        self._cache_use = use
        self._clear()
        try:
            self.extend(_PROBE[:3])
            self.extend(_PROBE[3:5])
            found = self.extend(_PROBE[5:])
        except NotEnoughMemoryError:
            raise
        except Exception:
            _log.debug("%s does not suit this model", use, exc_info=True)
            return math.inf
        return float(abs(found - expected).mean()) / (float(expected.std()) or 1)

    def _candidates(self) -> list[_CacheUse]:
        uses = list(_CacheUse)
        if not self._cache_keyword:
            return uses[-1:]
        layers = DynamicCache(config=self._network.config).layers
        holds_keys_and_values = {type(layer).__name__ for layer in layers} <= _KEY_VALUE_LAYERS
        is_stateful = getattr(self._network, "_is_stateful", False)
        return uses if holds_keys_and_values and not is_stateful else uses[1:]
