"""What is known of a model in which no obstacle was found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outlook:
    parameters: int = 0  # 0 where the size is not known
    shrinks_in_int8: bool = True
    is_certain: bool = True  # False where only loading it can tell whether it runs

    @property
    def float_bytes(self) -> int:
        """However a file is quantised, each weight takes two bytes once it is loaded."""
        return 2 * self.parameters

    @property
    def least_bytes(self) -> int:
        return self.parameters if self.shrinks_in_int8 else self.float_bytes
