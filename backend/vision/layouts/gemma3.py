"""Gemma 3: every picture is scaled to one square, whose tokens all see each other."""

from typing import Any

from backend.engines.picture_tokens import LookAhead
from backend.vision.layouts.layout import Cut, Inputs, Layout, Picture, Size


class Gemma3Layout(Layout):
    look_ahead = LookAhead.EVERYWHERE

    def __init__(self, config: Any, settings: dict[str, Any], tokenizer: Any) -> None:
        super().__init__(config, settings, tokenizer)
        self.mark = self.spelling(config.boi_token_id)
        self._closing = self.spelling(config.eoi_token_id)

    @staticmethod
    def longest_whole_tile(config: Any) -> int:
        return int(config.mm_tokens_per_image)

    def processor_class(self) -> Any:
        from transformers.models.gemma3.image_processing_pil_gemma3 import Gemma3ImageProcessorPil

        return Gemma3ImageProcessorPil

    def cut(self, size: Size) -> Cut:
        length = self.config.mm_tokens_per_image
        return Cut(f"\n\n{self.mark}{self.placeholder * length}{self._closing}\n\n", length)

    def inputs(self, picture: Picture) -> list[Inputs]:
        processed = self.processor([picture], do_pan_and_scan=False, return_tensors="pt")
        return [{"pixel_values": processed["pixel_values"]}]
