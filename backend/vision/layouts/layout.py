"""What a layout's file provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from torch import Tensor

from backend.engines.picture_tokens import Grid, LookAhead

if TYPE_CHECKING:  # a model that runs as text only does without Pillow
    from PIL import Image as Pillow

# For the layouts in which a larger picture takes more tokens. It is about a million pixels.
MOST_TOKENS = 1024

Picture: TypeAlias = "Pillow.Image"
Inputs = dict[str, Tensor]  # the arguments of transformers' `get_image_features`, for one tile


class Size(NamedTuple):
    width: int
    height: int


@dataclass(frozen=True)
class Cut:
    """What becomes of a picture of some size."""

    text: str  # as `Spelled.text`
    tile_length: int  # in tokens
    tiles: int = 1
    grid: Grid | None = None


class Layout(ABC):
    """Each imports its image processor when it is made, since a model needs only one of them."""

    look_ahead = LookAhead.NOWHERE
    filler = 0  # as in `Tile`

    def __init__(self, config: Any, settings: dict[str, Any], tokenizer: Any) -> None:
        """`config` is transformers' own, and `settings` are those of the image processor."""
        self.config = config
        self._tokenizer = tokenizer
        self.placeholder = self.spelling(config.image_token_id)
        self.mark = self.placeholder  # what the chat template writes for a picture
        self.processor = self.processor_class().from_dict(settings)

    @staticmethod
    def longest_whole_tile(config: Any) -> int:
        """The most tokens that an engine has to read in one step, as they look ahead."""
        return 0

    @abstractmethod
    def processor_class(self) -> Any:
        """transformers' image processor on Pillow. The others need torchvision."""

    @abstractmethod
    def cut(self, size: Size) -> Cut: ...

    @abstractmethod
    def inputs(self, picture: Picture) -> list[Inputs]:
        """For each tile."""

    def mark_as_text(self) -> str:
        """As in `Sight`."""
        return self.mark

    def spelling(self, token: int) -> str:
        """Empty if the tokenizer has no such token."""
        added = self._tokenizer.added_tokens_decoder.get(token)
        return str(added.content) if added else ""
