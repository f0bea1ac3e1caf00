"""Tells from their files which models can be the draft model of another. It needs no torch."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from backend.catalog.finding import find_on_disk
from backend.catalog.installed import models_on_disk
from backend.catalog.listing import Listing
from backend.errors import CaesuraError
from backend.weights.folder import read_json
from backend.weights.gguf.header import read_header

Spellings = Mapping[int, str]  # of some of a vocabulary's tokens

_SAMPLE_STEP = 16  # one token in so many is compared
# Models of one family differ in a few special tokens, and a GGUF file fills its vocabulary up with blanks.
_LEAST_AGREEMENT = 0.98
_LARGEST_SHARE = 1 / 3  # of the bytes that the model reads for a token; a larger draft model hardly ever pays
# What a tokenizer that is not laid out as usual can raise.
_UNREADABLE = (CaesuraError, OSError, KeyError, TypeError, ValueError, IndexError)


def drafts_for(name: str, active_bytes: int) -> list[Listing]:
    """The much smaller models on disk that have this one's vocabulary, the smallest first."""
    sizes = {}
    for listing in models_on_disk():
        if listing.footprint and not listing.obstacle:
            sizes[listing] = listing.footprint.int8
    small = [listing for listing in sizes if sizes[listing] <= _LARGEST_SHARE * active_bytes]
    if not small:
        return []

    wanted = spellings_on_disk(name)
    matches = [listing for listing in small if are_alike(wanted, spellings_on_disk(listing.name))]
    return sorted(matches, key=sizes.__getitem__)


def are_alike(first: Spellings, second: Spellings) -> bool:
    agreeing = len(first.items() & second.items())
    return agreeing > 0 and agreeing >= _LEAST_AGREEMENT * max(len(first), len(second))


def sample_of(vocabulary: Iterable[tuple[str, int]]) -> Spellings:
    return {token: str(spelling) for spelling, token in vocabulary if token % _SAMPLE_STEP == 0}


def spellings_on_disk(name: str) -> Spellings:
    """Empty if only loading the model can tell."""
    with suppress(*_UNREADABLE):
        if path := find_on_disk(name):
            return sample_of(_vocabulary_in(path, name))
    return {}


def _vocabulary_in(path: Path, name: str) -> list[tuple[str, int]]:
    if path.is_file():
        spellings = read_header(path).metadata["tokenizer.ggml.tokens"]
        return [(spelling, token) for token, spelling in enumerate(spellings)]

    tokenizer = read_json(path / "tokenizer.json", name)
    vocabulary = tokenizer["model"]["vocab"]
    if isinstance(vocabulary, dict):
        tokens = list(vocabulary.items())
    else:  # a Unigram model lists each spelling with its score
        tokens = [(spelling, token) for token, (spelling, _score) in enumerate(vocabulary)]
    return tokens + [(added["content"], added["id"]) for added in tokenizer["added_tokens"]]
