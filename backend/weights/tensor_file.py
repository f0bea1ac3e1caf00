"""What a reader of a kind of file gives to a `Checkpoint`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Protocol

from torch import Tensor

from backend.architectures.tensors import Shape
from backend.weights.formats.format import EncodedRows, Format

# Some rows of a tensor, or of one expert in a tensor that stacks them.
RowIndex = slice | tuple[int, slice]


class LazyTensor(Protocol):
    """Reads only the rows that are asked for, and gives them as floats. A tensor in memory is one too."""

    def __getitem__(self, index: RowIndex, /) -> Tensor: ...


class QuantisedTensor(ABC):
    """A `LazyTensor` that is stored in a format in which the engines can run it."""

    format: Format
    columns: int

    @abstractmethod
    def encoded(self, index: RowIndex) -> EncodedRows: ...

    def __getitem__(self, index: RowIndex) -> Tensor:
        return self.format.decode(self.encoded(index), self.columns)


class TensorFile(Protocol):
    """Tensors under transformers' names, whatever the file itself calls them."""

    def names(self) -> list[str]: ...

    def float_shape(self, name: str) -> Shape | None:
        """None if the tensor cannot be read as floats."""

    def quantised_types(self) -> Mapping[str, str]:
        """GGUF's name for the type of each tensor that is in one of its quantised types."""

    def read(self, name: str) -> LazyTensor: ...
