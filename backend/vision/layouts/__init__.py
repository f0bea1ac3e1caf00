"""How each kind of model cuts a picture up and writes it into a prompt."""

from backend.architectures.towers import PictureLayout
from backend.vision.layouts.gemma3 import Gemma3Layout
from backend.vision.layouts.gemma4 import Gemma4Layout, Gemma4UnifiedLayout
from backend.vision.layouts.layout import Layout
from backend.vision.layouts.pixtral import PixtralLayout
from backend.vision.layouts.qwen import QwenLayout
from backend.vision.layouts.smolvlm import SmolVlmLayout

LAYOUTS: dict[PictureLayout, type[Layout]] = {
    PictureLayout.SMOLVLM: SmolVlmLayout,
    PictureLayout.GEMMA_3: Gemma3Layout,
    PictureLayout.GEMMA_4: Gemma4Layout,
    PictureLayout.GEMMA_4_UNIFIED: Gemma4UnifiedLayout,
    PictureLayout.QWEN: QwenLayout,
    PictureLayout.PIXTRAL: PixtralLayout,
}
