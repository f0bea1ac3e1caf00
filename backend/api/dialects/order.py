"""What a request asks for, whichever API it came by."""

from dataclasses import dataclass, replace
from typing import Annotated

import msgspec

from backend.api.dialects.fields import Fields
from backend.api.dialects.writer import ReplyWriter
from backend.chat.settings import RANGES
from backend.generation.request import Request

MAX_CHOICES = 16
MAX_LIKELIEST = 20  # tokens at each place, for `logprobs`
SEED_COUNT = int(RANGES["seed"].high) + 1

Likeliest = Annotated[int, msgspec.Meta(ge=0, le=MAX_LIKELIEST)]
_Choices = Annotated[int, msgspec.Meta(ge=1, le=MAX_CHOICES)]
_TokenId = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}$")]
_Bias = Annotated[float, msgspec.Meta(ge=-100, le=100)]


@dataclass(frozen=True)
class Order:
    model: str  # as the client calls it
    requests: list[Request]  # one for each reply; those to one prompt stand together
    writer: ReplyWriter
    is_streamed: bool = False
    choices_per_prompt: int = 1
    only_counts: bool = False  # it asks for the size of the prompt, and no reply


def read_choice_count(body: Fields) -> int:
    return int(body.get("n", _Choices, 1))


def read_logit_bias(body: Fields) -> dict[int, float]:
    return {int(token): bias for token, bias in body.get("logit_bias", dict[_TokenId, _Bias], {}).items()}


def choices_of(request: Request, count: int) -> list[Request]:
    """With one seed they would all be the same. Without any, each draws its own."""
    requests = [request]
    seed = request.settings.seed
    for choice in range(1, count):
        own_seed = None if seed is None else (seed + choice) % SEED_COUNT
        requests.append(replace(request, settings=replace(request.settings, seed=own_seed)))
    return requests
