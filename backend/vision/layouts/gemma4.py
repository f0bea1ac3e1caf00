"""Gemma 4: a picture keeps its shape, and is scaled to fill a budget of tokens."""

from typing import Any

from backend.engines.picture_tokens import LookAhead
from backend.vision.layouts.layout import Cut, Inputs, Layout, Picture, Size

_BUDGET = 280  # tokens, as in the published models


class Gemma4Layout(Layout):
    _where_it_looks_ahead = LookAhead.IN_SLIDING_LAYERS

    def __init__(self, config: Any, settings: dict[str, Any], tokenizer: Any) -> None:
        budget = min(settings.get("max_soft_tokens") or _BUDGET, _BUDGET)
        super().__init__(config, {**settings, "max_soft_tokens": budget}, tokenizer)
        self._opening = self.spelling(config.boi_token_id)
        self._closing = self.spelling(config.eoi_token_id)
        self.filler = config.text_config.pad_token_id or 0
        if self.longest_whole_tile(config):
            self.look_ahead = self._where_it_looks_ahead

    @staticmethod
    def longest_whole_tile(config: Any) -> int:
        return _BUDGET if config.text_config.use_bidirectional_attention == "vision" else 0

    def processor_class(self) -> Any:
        from transformers.models.gemma4.image_processing_pil_gemma4 import Gemma4ImageProcessorPil

        return Gemma4ImageProcessorPil

    def cut(self, size: Size) -> Cut:
        from transformers.models.gemma4.image_processing_pil_gemma4 import get_aspect_ratio_preserving_size

        patch_side = self.processor.patch_size
        pooled = self.processor.pooling_kernel_size  # so many patches along each side make one token
        most_patches = self.processor.max_soft_tokens * pooled**2
        height, width = get_aspect_ratio_preserving_size(
            size.height, size.width, patch_side, most_patches, pooled
        )
        length = height * width // (patch_side * pooled) ** 2
        return Cut(f"{self._opening}{self.placeholder * length}{self._closing}", length)

    def inputs(self, picture: Picture) -> list[Inputs]:
        processed = self.processor([picture], return_tensors="pt")
        return [{name: processed[name] for name in ("pixel_values", "image_position_ids")}]


class Gemma4UnifiedLayout(Gemma4Layout):
    """It has no tower, and embeds each token's pixels directly.

    Its own processor needs torchvision. Gemma 4's gives the same with patches as large as a token.
    """

    _where_it_looks_ahead = LookAhead.EVERYWHERE

    def __init__(self, config: Any, settings: dict[str, Any], tokenizer: Any) -> None:
        vision = config.vision_config
        whole_tokens = {
            "patch_size": vision.patch_size * vision.pooling_kernel_size,
            "pooling_kernel_size": 1,
        }
        super().__init__(config, settings | whole_tokens, tokenizer)
