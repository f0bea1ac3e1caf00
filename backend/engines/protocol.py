"""What the reply loop asks of an engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:  # NumPy takes as long to import as the whole window
    import numpy as np
    from numpy.typing import NDArray

Logits: TypeAlias = "NDArray[np.float32]"


@dataclass(frozen=True)
class Penalty:
    """Each token's logit is divided by `factor`, or multiplied if negative, and then loses its amount."""

    amounts: Mapping[int, float]
    factor: float = 1


@dataclass(frozen=True)
class Draw:
    """The filters for one token, and a random number in [0, 1) that picks among what they leave."""

    temperature: float
    top_k: int  # 0 for all
    top_p: float
    min_p: float
    uniform: float


class Engine(Protocol):
    name: str
    prompt_step: int  # how many prompt tokens to read between two chances to cancel
    can_crop: bool
    tokens: list[int]  # what the cache holds

    def extend(self, tokens: Sequence[int]) -> Logits:
        """Adds tokens to the cache and gives the logits after the last, which the caller may change."""

    def crop(self, length: int) -> None:
        """Keeps the first `length` tokens, or none if the cache cannot be cropped exactly."""


@runtime_checkable
class DraftChecker(Engine, Protocol):
    """An engine that reads a few tokens for little more than one, and crops exactly."""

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


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def keep_common_prefix(engine: Engine, prompt: Sequence[int]) -> int:
    """Crops the cache to what `prompt` shares with it, and gives that length.

    The last prompt token is always left to read, because reading it is what gives the logits.
    """
    engine.crop(shared_length(engine.tokens, prompt[:-1]))
    return len(engine.tokens)
