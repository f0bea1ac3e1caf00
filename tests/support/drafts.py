"""A tiny model, and a much smaller one with the same vocabulary."""

from pathlib import Path
from typing import NamedTuple

from tests.support.models import save_tiny_model


class Pair(NamedTuple):
    large: Path
    small: Path


def save_pair(folder):
    return Pair(
        large=save_tiny_model(folder / "large", num_hidden_layers=4, intermediate_size=512),
        small=save_tiny_model(folder / "small", num_hidden_layers=1),
    )
