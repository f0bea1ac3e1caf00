"""Qwen3-VL and Qwen3.5: a picture keeps about its size, and RoPE tells each token's row and column."""

from typing import Any

from backend.architectures.towers import TOWERS
from backend.engines.picture_tokens import Grid
from backend.vision.layouts.layout import MOST_TOKENS, Cut, Inputs, Layout, Picture, Size


class QwenLayout(Layout):
    def __init__(self, config: Any, settings: dict[str, Any], tokenizer: Any) -> None:
        super().__init__(config, settings, tokenizer)
        self._token_side = self.processor.patch_size * self.processor.merge_size  # in pixels
        self._most_pixels = min(self.processor.size["longest_edge"], MOST_TOKENS * self._token_side**2)
        self._fewest_pixels = min(self.processor.size["shortest_edge"], self._most_pixels)
        stated_sections = config.text_config.rope_parameters.get("mrope_section")
        self._sections = tuple(stated_sections or TOWERS[config.model_type].rope_sections)

    def processor_class(self) -> Any:
        from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

        return Qwen2VLImageProcessorPil

    def mark_as_text(self) -> str:
        opening = self.spelling(self.config.vision_start_token_id)
        return opening + self.mark + self.spelling(self.config.vision_end_token_id)

    def cut(self, size: Size) -> Cut:
        from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import smart_resize

        side = self._token_side
        height, width = smart_resize(size.height, size.width, side, self._fewest_pixels, self._most_pixels)
        grid = Grid(height // side, width // side, self._sections)
        length = grid.rows * grid.columns
        return Cut(self.placeholder * length, length, grid=grid)

    def inputs(self, picture: Picture) -> list[Inputs]:
        pixels = {"shortest_edge": self._fewest_pixels, "longest_edge": self._most_pixels}
        processed = self.processor([picture], size=pixels, return_tensors="pt")
        return [{name: processed[name] for name in ("pixel_values", "image_grid_thw")}]
