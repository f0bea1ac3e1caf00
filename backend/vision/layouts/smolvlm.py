"""SmolVLM and Idefics 3: square tiles row by row, and then the whole picture in one more."""

from typing import Any

from backend.vision.layouts.layout import Cut, Inputs, Layout, Picture, Size

_AROUND = "<fake_token_around_image>"
_WHOLE = "<global-img>"
_LONGEST_SIDE = 1024  # pixels


class SmolVlmLayout(Layout):
    def processor_class(self) -> Any:
        from transformers.models.idefics3.image_processing_pil_idefics3 import Idefics3ImageProcessorPil

        return Idefics3ImageProcessorPil

    def cut(self, size: Size) -> Cut:
        vision = self.config.vision_config
        length = (vision.image_size // vision.patch_size) ** 2 // self.config.scale_factor**2
        placeholders = self.placeholder * length
        options = self._options(size)
        _, rows, columns = self.processor.get_number_of_image_patches(size.height, size.width, options)

        text = ""
        for row in range(1, rows + 1):
            for column in range(1, columns + 1):
                text += f"{_AROUND}<row_{row}_col_{column}>{placeholders}"
            text += "\n"
        if rows:
            text += "\n"
        text += f"{_AROUND}{_WHOLE}{placeholders}{_AROUND}"
        return Cut(text, length, tiles=rows * columns + 1)

    def inputs(self, picture: Picture) -> list[Inputs]:
        processed = self.processor([[picture]], return_tensors="pt", **self._options(Size(*picture.size)))
        return [{"pixel_values": tile} for tile in processed["pixel_values"].split(1, dim=1)]

    def _options(self, size: Size) -> dict[str, Any]:
        """The processor would blow every picture up to 17 tiles. This keeps about the size that it has."""
        tile_side = self.processor.max_image_size["longest_edge"]
        side = min(max(size), self.processor.size["longest_edge"], _LONGEST_SIDE)
        return {"size": {"longest_edge": max(1, round(side / tile_side)) * tile_side}}
