"""What each strength multiplies a penalty by, in Caesura's own rule and in those of servers."""

from backend.chat.settings import Strength

STRENGTH_FACTORS: dict[Strength, float] = {"gentle": 0.5, "normal": 1.0, "strong": 1.6}
