"""Data that ships with the app: the icon, the style sheet and the starter models."""

from pathlib import Path

FOLDER = Path(__file__).parent
