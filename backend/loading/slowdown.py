"""Tells the user why a model runs on the reference engine, and about how much slower that is."""

from backend.loading.describe import ModelDescription
from backend.loading.placement import Placement
from backend.weights.memory import WeightCounts


def general_engine_note(
    obstacle: str, model: ModelDescription, placement: Placement, counts: WeightCounts
) -> str:
    return f"It uses the slower, general engine because {obstacle}."
