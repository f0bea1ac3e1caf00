"""Mistral 3: a picture keeps about its size, and a control token ends each row of its tokens."""

import math
from typing import Any

import numpy as np
import torch

from backend.vision.layouts.layout import MOST_TOKENS, Cut, Inputs, Layout, Picture, Size

_ROW_END = "[IMG_BREAK]"
_LAST_ROW_END = "[IMG_END]"


class PixtralLayout(Layout):
    def __init__(self, config: Any, settings: dict[str, Any], tokenizer: Any) -> None:
        super().__init__(config, settings, tokenizer)
        self._token_side = config.vision_config.patch_size * config.spatial_merge_size  # in pixels

    def processor_class(self) -> Any:
        from transformers.models.pixtral.image_processing_pil_pixtral import PixtralImageProcessorPil

        return PixtralImageProcessorPil

    def cut(self, size: Size) -> Cut:
        from transformers.models.pixtral.image_processing_pil_pixtral import get_resize_output_image_size

        only_its_shape = np.broadcast_to(0, (size.height, size.width, 3))
        side = self._token_side
        height, width = get_resize_output_image_size(
            only_its_shape, self._longest_side(size), side, input_data_format="channels_last"
        )
        rows = [self.placeholder * (width // side)] * (height // side)
        return Cut(_ROW_END.join(rows) + _LAST_ROW_END, height * width // side**2)

    def inputs(self, picture: Picture) -> list[Inputs]:
        size = {"longest_edge": self._longest_side(Size(*picture.size))}
        processed = self.processor([picture], size=size, patch_size=self._token_side, return_tensors="pt")
        sizes = torch.as_tensor(processed["image_sizes"])
        return [{"pixel_values": processed["pixel_values"], "image_sizes": sizes}]

    def _longest_side(self, size: Size) -> int:
        """In pixels, so that a picture of this shape stays within the bound on its tokens."""
        tokens_along = int(math.sqrt(MOST_TOKENS * max(size) / min(size)))
        tokens_across = math.ceil(tokens_along * min(size) / max(size))
        tokens_along = min(tokens_along, MOST_TOKENS // tokens_across)
        return int(min(self.processor.size["longest_edge"], tokens_along * self._token_side))
