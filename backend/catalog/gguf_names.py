"""What the names of GGUF files tell: which are models, and in which quantisation."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from backend.weights.gguf.header import part_names

# Such as Q4_K_M, IQ3_XXS or BF16. Unsloth puts "UD-" before its own mixes.
QUANTISATION_PATTERN = (
    r"(?i:(?:UD-)?(?:I?Q[1-68]|TQ[12]|MXFP4|NVFP4|BF16|FP?16|FP?32)"
    r"(?:_(?:[0148]|K|KS|KSS|KT|KL|XXS|XS|S|M|L|XL|NL|MOE|R[48]))*)"
)
_QUANTISATION_IN_NAME = re.compile(rf"(?<![A-Za-z0-9]){QUANTISATION_PATTERN}(?![A-Za-z0-9])")
# Files that lie beside a model's own: its part that sees images, heads that guess its next tokens,
# and the statistics with which it was quantised.
_COMPANION = re.compile(r"mmproj|^(mtp|eagle3|dflash|dspark)-|^imatrix|\.imatrix\.gguf$", re.IGNORECASE)

# By the start of a name, roughly the bits that a weight takes. A file mixes in some finer types.
_FLOAT_BITS = {"F32": 32, "FP32": 32, "F16": 16, "FP16": 16, "BF16": 16}
_NATIVE_BITS = {"Q8": 8.5, "Q6": 6.6, "Q5": 5.7, "Q4": 4.9, "IQ4": 4.4, "MXFP4": 4.4, "Q3": 3.9, "Q2": 2.9}
_CONVERTED_BITS = {"NVFP4": 4.5, "IQ3": 3.4, "IQ2": 2.5, "TQ2": 2.1, "IQ1": 1.8, "TQ1": 1.7, "Q1": 1.1}
_BITS = _FLOAT_BITS | _NATIVE_BITS | _CONVERTED_BITS
_USUAL_BITS = 4.9
# Layouts that llama.cpp has dropped, and the types that only ik_llama.cpp has.
_UNREADABLE = re.compile(r"_[48]_[48]$|_R[48]$|IQ\d_K")

# Orders of preference, by the whole bits of a weight. Floats are no better than 8 bits, at twice the size.
FINEST_FIRST = (8, 6, 5, 4, 16, 32, 3, 2, 1)
QUICKEST_FIRST = (4, 5, 6, 8, 16, 32, 3, 2, 1)
# Among those with as many bits, the usual mix comes first, and then the others from fine to coarse.
_ENDINGS = ("8_0", "_M", "_K", "_XL", "_L", "_S", "_XS", "_NL")
_LEAST_GOOD_BITS = 4


@dataclass(frozen=True)
class Quantisation:
    name: str  # in capitals; empty for a file whose name does not say

    @property
    def bits(self) -> float:
        return _BITS.get(self._main_type, _USUAL_BITS)

    @property
    def is_float(self) -> bool:
        return self._main_type in _FLOAT_BITS

    @property
    def becomes_int8(self) -> bool:
        """The engines have no products for most of its weights."""
        return self._main_type in _CONVERTED_BITS

    @property
    def is_unreadable(self) -> bool:
        return bool(_UNREADABLE.search(self.name))

    @property
    def is_last_resort(self) -> bool:
        return self.bits < _LEAST_GOOD_BITS or self.becomes_int8 or self.is_unreadable

    def is_called(self, name: str) -> bool:
        return name.upper() in (self.name, self.name.removeprefix("UD-"))

    def rank(self, order: tuple[int, ...]) -> tuple[int, ...]:
        """Lower is better."""
        endings = (rank for rank, ending in enumerate(_ENDINGS) if self.name.endswith(ending))
        return (
            self.is_unreadable,
            self.becomes_int8,
            not self.name,
            order.index(int(self.bits)),
            next(endings, len(_ENDINGS)),
        )

    @property
    def _main_type(self) -> str:
        return self.name.removeprefix("UD-").partition("_")[0]


def quantisation_in(file: str) -> Quantisation:
    """The last that its path names: one before it is that of a folder, or of the file it was made from."""
    names = _QUANTISATION_IN_NAME.findall(file)
    return Quantisation(names[-1].upper() if names else "")


def is_projector(file: str) -> bool:
    """Whether it is the GGUF file that holds the part of a model that sees."""
    return file.lower().endswith(".gguf") and "mmproj" in file.lower()


def is_gguf_model(file: str) -> bool:
    name = PurePosixPath(file).name
    # A model can boast of its statistics in its name, but then it names its quantisation too.
    is_statistics = "imatrix" in name.lower() and not quantisation_in(name).name
    return name.lower().endswith(".gguf") and not is_statistics and not _COMPANION.search(name)


def whole_models(files: Collection[str]) -> list[str]:
    """The first file of each model that has all its parts among `files`."""
    present = set(files)
    first_parts = (file for file in files if is_gguf_model(file) and part_names(file)[0] == file)
    return [file for file in first_parts if present.issuperset(part_names(file))]


def best_gguf(files: Iterable[str], quantisation: str = "") -> str | None:
    """The finest model among the files, or the one in that quantisation."""
    models = filter(is_gguf_model, files)
    if quantisation:
        models = filter(lambda file: quantisation_in(file).is_called(quantisation), models)
    return min(models, key=preference, default=None)


def preference(file: str, order: tuple[int, ...] = FINEST_FIRST) -> tuple[tuple[int, ...], int, int, str]:
    """Lower is better: by quantisation, then by depth in the repository, then the plainest name."""
    return quantisation_in(file).rank(order), file.count("/"), len(file), file


def is_file_name(choice: str) -> bool:
    """For what follows the colon in a model's name, which is a file or else a quantisation."""
    return choice.lower().endswith(".gguf")
