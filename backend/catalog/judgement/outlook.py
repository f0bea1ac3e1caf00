"""What is known of a model in which no obstacle was found."""

from dataclasses import dataclass

from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.int8 import INT8
from backend.weights.memory import estimated_weight_bytes


@dataclass(frozen=True)
class Outlook:
    parameters: int = 0  # 0 where the size is not known
    shrinks_in_int8: bool = True
    is_certain: bool = True  # False where only loading it can tell whether it runs

    @property
    def float_bytes(self) -> int:
        """With int8 off. Even a quantised file is unpacked to 16 bits as it loads."""
        return estimated_weight_bytes(self.parameters, BFLOAT16)

    @property
    def least_bytes(self) -> int:
        return estimated_weight_bytes(self.parameters, INT8 if self.shrinks_in_int8 else BFLOAT16)
