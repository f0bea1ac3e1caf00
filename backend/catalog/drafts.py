"""Tells from their files which models can be the draft model of another. It needs no torch."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import resources
from backend.catalog.finding import find_on_disk
from backend.catalog.gguf_names import quantisation_in
from backend.catalog.installed import models_on_disk
from backend.catalog.listing import Listing
from backend.errors import CaesuraError
from backend.weights.folder import read_json
from backend.weights.footprint import from_parameters
from backend.weights.gguf.header import read_header

Spellings = Mapping[int, str]  # of some of a vocabulary's tokens

_SAMPLE_STEP = 16  # one token in so many is compared
# Models of one family differ in a few special tokens, and a GGUF file fills its vocabulary up with blanks.
_LEAST_AGREEMENT = 0.98
_LARGEST_SHARE = 1 / 3  # of the bytes that the model reads for a token; a larger draft model hardly ever pays
# What a tokenizer that is not laid out as usual can raise.
_UNREADABLE = (CaesuraError, OSError, KeyError, TypeError, ValueError, IndexError)


@dataclass(frozen=True)
class PublishedDraft:
    """The smallest model of a starter's family."""

    name: str
    parameters: int
    download_bytes: int
    for_names_with: str  # a regular expression, in any letter case


def published_drafts() -> list[PublishedDraft]:
    entries = json.loads((resources.FOLDER / "draft-models.json").read_bytes())
    return [PublishedDraft(**entry) for entry in entries]


def draft_to_download(name: str, active_bytes: int) -> Listing | None:
    """By the model's name alone, as the hub is not asked. Loading it compares the vocabularies."""
    for draft in published_drafts():
        is_of_its_family = re.search(draft.for_names_with, name, re.IGNORECASE)
        is_small = from_parameters(draft.parameters).int8 <= _LARGEST_SHARE * active_bytes
        if is_of_its_family and is_small and not find_on_disk(draft.name):
            return Listing(draft.name, Path(draft.name).name, disk_bytes=draft.download_bytes)
    return None


def drafts_for(name: str, active_bytes: int) -> list[Listing]:
    """The much smaller models on disk that have this one's vocabulary, the smallest first.

    Files of under 4 bits come last, as they guess worse and are hardly smaller.
    """
    sizes = {}
    for listing in models_on_disk():
        if listing.footprint and not listing.obstacle:
            sizes[listing] = listing.footprint.int8
    small = [listing for listing in sizes if sizes[listing] <= _LARGEST_SHARE * active_bytes]
    if not small:
        return []

    wanted = spellings_on_disk(name)
    matches = [listing for listing in small if are_alike(wanted, spellings_on_disk(listing.name))]
    return sorted(matches, key=lambda match: (quantisation_in(match.label).is_last_resort, sizes[match]))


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
