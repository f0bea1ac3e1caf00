"""The theme and the size of text, as the user has chosen them."""

from gui.state.saving.saver import Saver
from gui.theme import ZOOMS, theme


class Appearance:
    def __init__(self, saver: Saver) -> None:
        self._saver = saver
        theme().set_mode(saver.preferences.get("theme", "system"))
        theme().set_zoom(saver.preferences.get("zoom", 100))

    def set_mode(self, mode: str) -> None:
        theme().set_mode(mode)
        self._saver.set_preference("theme", mode)

    def zoom_by(self, steps: int) -> None:
        """No steps go back to the usual size."""
        theme().set_zoom(theme().zoom + steps * ZOOMS.step if steps else 100)
        self._saver.set_preference("zoom", theme().zoom)
