"""What generation asks of an engine, and the further things that only some engines offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:  # NumPy takes as long to import as the whole window
    import numpy as np
    from numpy.typing import NDArray

Logits: TypeAlias = "NDArray[np.float32]"
Mask: TypeAlias = "NDArray[np.uint8]"  # a bit for each token, the lowest bit of a byte first
Block: TypeAlias = "NDArray[np.uint8]"  # a part of a saved cache


@dataclass(frozen=True)
class Penalty:
    """Each token's logit is divided by `factor`, or multiplied if negative, and then loses its amount.

    `allowed` rules out every token whose bit is not set. A `DeviceSampler` is never given one.
    """

    amounts: Mapping[int, float]
    factor: float = 1
    allowed: "Mask | None" = None


@dataclass(frozen=True)
class Draw:
    """The filters for one token, and a random number in [0, 1) that picks among what they leave."""

    temperature: float
    top_k: int  # 0 for all
    top_p: float
    min_p: float
    uniform: float


@dataclass(frozen=True)
class Mark:
    """A length to which a cache can be rewound. It is good while the tokens before it stay in the cache."""

    length: int


@dataclass(frozen=True)
class SavedCache:
    """A copy of an engine's cache, with its marks. Only the engine that made it can read `contents`."""

    tokens: tuple[int, ...]
    size: int  # in bytes
    contents: object


class Engine(Protocol):
    """Turns tokens into logits, and keeps a cache of what it has read.

    Attention's keys and values can be cut off at any length. A recurrent state cannot: it can only go
    back to a copy that was made earlier. A sliding window is in between: it can be cut off near its end,
    and needs a copy to go back further. So a caller marks the lengths that it may want to return to,
    and asks for the nearest mark instead of assuming one.
    """

    name: str
    prompt_step: int  # how many prompt tokens to read between two chances to cancel
    can_crop: bool  # every length counts as marked
    slack: int  # if it cannot crop: after a step, the lengths up to this far back count as marked for now
    keeps_marks: bool  # if not, `mark` does nothing, and going back means reading from the start
    tokens: list[int]  # what the cache holds

    def extend(self, tokens: Sequence[int]) -> Logits:
        """Adds tokens to the cache and gives the logits after the last, which the caller may change."""

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        """Marks the present length, or an earlier one that counts as marked for now.

        An engine may forget some marks, to bound their memory. A `passing` mark is needed only for a
        moment, so of those it keeps just the last two, and many of them do not push out the others.
        """

    def unmark(self, mark: Mark) -> None:
        """Gives up a mark that is no longer needed, if the engine still has it."""

    def nearest_mark(self, length: int) -> Mark:
        """The last mark at or before `length`. The empty cache and the present length always count."""

    def rewind(self, mark: Mark) -> None:
        """Drops the tokens after `mark`, and the marks among them."""


class CroppableCache:
    """The marks of an engine whose cache holds only keys and values, where they cost nothing."""

    can_crop = True
    slack = 0
    keeps_marks = True
    tokens: list[int]

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        return Mark(len(self.tokens) if length is None else length)

    def unmark(self, mark: Mark) -> None:
        pass

    def nearest_mark(self, length: int) -> Mark:
        return Mark(min(length, len(self.tokens)))


@runtime_checkable
class CacheSaver(Engine, Protocol):
    """An engine whose cache can be set aside while it reads something else."""

    @property
    def bytes_per_token(self) -> float:
        """What each token adds to the cache. A recurrent state and a full window do not grow."""

    def saved_cache_size(self) -> int:
        """The bytes that `save_cache` would take."""

    def save_cache(self) -> SavedCache:
        """Leaves the engine's own cache as it is."""

    def restore_cache(self, saved: SavedCache) -> None:
        """Replaces the cache. The engine may take over what `saved` holds, so it serves only once."""


class CacheCodec(Protocol):
    """Takes an engine's saved caches apart for the disk. It is for any thread, and holds no weights."""

    def blocks_of(self, saved: SavedCache) -> dict[str, Block]:
        """By name. A block never changes, and is the same object in each saved cache that has it."""

    def new_block(self, size: int) -> Block:
        """Memory to read a block into."""

    def cache_from(self, tokens: Sequence[int], blocks: Mapping[str, Block]) -> SavedCache:
        """Raises `ValueError` unless the blocks are a whole cache of so many tokens for this engine."""


@runtime_checkable
class CacheExporter(CacheSaver, Protocol):
    """An engine whose saved caches cost next to nothing to make, and can be kept on disk."""

    codec: CacheCodec


@runtime_checkable
class StepSharer(CacheSaver, Protocol):
    """An engine that reads several sequences in one step, if their threads ask at about the same time.

    Its saved caches cost next to nothing to make, and can be restored any number of times, into any lane.
    """

    @property
    def sharers(self) -> int:
        """How many sequences the latest step had."""

    def new_lane(self) -> "StepSharer":
        """An engine on the same weights, with an empty cache of its own, for another thread."""

    def leave(self) -> None:
        """Says that no step will come from this lane soon, so that the others do not wait for one."""


@runtime_checkable
class MidStepMarker(Engine, Protocol):
    """An engine that can make a mark as it passes a length, so that no step has to end there."""

    def mark_in_next_step(self, length: int, passing: bool = False) -> None:
        """The next step must go beyond `length`, and have no more than `prompt_step` tokens."""


@runtime_checkable
class DraftChecker(Engine, Protocol):
    """An engine that reads a few tokens in little more time than one."""

    def extend_scoring_each(self, tokens: Sequence[int]) -> Logits:
        """Like `extend`, with a row of logits after each token."""


@runtime_checkable
class DeviceSampler(Engine, Protocol):
    """An engine that draws the token where the logits are, so that they need not be copied."""

    def feed(self, tokens: Sequence[int]) -> None:
        """Like `extend`, but it keeps the logits."""

    def sample(self, penalties: Sequence[Penalty], draw: Draw) -> int:
        """Uses up the logits of the last `feed`."""


@runtime_checkable
class Ranker(Protocol):
    """An engine with a quicker way than NumPy's to find the likeliest few tokens."""

    def best_tokens(self, logits: Logits, count: int) -> list[int]:
        """Best first. A NaN counts as the best, so that it is noticed."""


def needs_marks(engine: Engine) -> bool:
    """Whether it pays to mark the lengths to which a later turn may go back."""
    return engine.keeps_marks and not engine.can_crop


def needs_passing_marks(engine: Engine) -> bool:
    """Whether going back even by a token or two takes a mark."""
    return needs_marks(engine) and not engine.slack


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens the two have in common at their start."""
    for place, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return place
    return min(len(first), len(second))


def keep_common_prefix(engine: Engine, prompt: Sequence[int]) -> int:
    """Rewinds the cache to the last mark within what `prompt` shares with it, and gives that length.

    The last prompt token is always left to read, because reading it is what gives the logits.
    """
    shared = shared_length(engine.tokens, prompt[:-1])
    engine.rewind(engine.nearest_mark(shared))
    return len(engine.tokens)
