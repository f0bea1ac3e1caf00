"""Calls a transformers network with the arguments and the kind of cache that it takes."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

import torch
from transformers import DynamicCache

from backend.engines.picture_steps import picture_step, table_rows
from backend.engines.protocol import Logits
from backend.engines.reference.pictures import embeddings_put_in, picture_arguments
from backend.errors import is_out_of_memory, out_of_memory_in_reply

# A network's `forward` takes its cache under one of these names.
_CACHE_KEYWORDS = ("cache", "past_key_values", "cache_params", "state")


class CacheUse(Enum):
    CROPPABLE = auto()  # keys and values for each token
    APPEND_ONLY = auto()  # a recurrent state
    TOKEN_BY_TOKEN = auto()  # a recurrent state that, once begun, takes one token a call
    NONE = auto()  # every call reads all tokens again


def cache_keyword(network: Any) -> str | None:
    accepted = inspect.signature(network.forward).parameters
    return next((name for name in _CACHE_KEYWORDS if name in accepted), None)


@contextmanager
def reporting_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise out_of_memory_in_reply() from error
        raise


class Reader:
    """Holds the network's cache. Its caller keeps track of which tokens are in it."""

    def __init__(self, network: Any, device: torch.device, cache_use: CacheUse) -> None:
        self.cache_use = cache_use
        self.cache: Any = None
        self._network = network
        self._device = device  # an offloaded network takes its own to be "meta"
        self._accepted = inspect.signature(network.forward).parameters
        self._cache_keyword = cache_keyword(network)
        self.clear()

    def clear(self) -> None:
        # Made without the model's config, the cache keeps tokens that leave a sliding window.
        # The mask still hides them, and a stop or a retry need not read the whole chat again.
        self.cache = DynamicCache() if self.cache_use is CacheUse.CROPPABLE else None

    def read(self, cached: Sequence[int], tokens: Sequence[int], rope_shift: int = 0) -> Logits:
        """Adds `tokens` to a cache that holds `cached`, and gives the logits after the last.

        `rope_shift` is that of the pictures among `cached`.
        """
        with reporting_lack_of_memory():
            if self.cache_use is CacheUse.NONE:
                return self._forward([*cached, *tokens], first_position=0)
            if self.cache_use is CacheUse.TOKEN_BY_TOKEN and cached:
                return self._forward_one_by_one(tokens, first_position=len(cached))
            return self._forward(tokens, first_position=len(cached), rope_shift=rope_shift)

    def _forward_one_by_one(self, tokens: Sequence[int], first_position: int) -> Logits:
        for position, token in enumerate(tokens, first_position):
            logits = self._forward([token], position)
        return logits

    @torch.inference_mode()
    def _forward(self, tokens: Sequence[int], first_position: int, rope_shift: int = 0) -> Logits:
        token_ids = torch.tensor([table_rows(tokens)], device=self._device)
        positions = torch.arange(first_position, first_position + len(tokens), device=self._device)
        offered = {
            "use_cache": self.cache_use is not CacheUse.NONE,
            "logits_to_keep": 1,
            "position_ids": positions[None] + rope_shift,
            "cache_position": positions,
        }
        arguments = {name: value for name, value in offered.items() if name in self._accepted}
        if self._cache_keyword:
            arguments[self._cache_keyword] = self.cache
        if picture := picture_step(tokens):
            arguments |= picture_arguments(picture, self._network, positions, rope_shift)

        with embeddings_put_in(picture, self._network):
            output = self._network(input_ids=token_ids, **arguments)
        makes_its_own_cache = self.cache_use in (CacheUse.APPEND_ONLY, CacheUse.TOKEN_BY_TOKEN)
        if makes_its_own_cache:
            self.cache = output[self._cache_keyword]
        return output.logits[0, -1].float().cpu().numpy()  # type: ignore[no-any-return]
