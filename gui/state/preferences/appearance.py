"""The theme and the size of text, as the user has chosen them."""

from gui.state.preferences.preferences import Preferences
from gui.theme import USUAL_ZOOM, ZOOMS, theme

_THEME_KEY = "theme"
_ZOOM_KEY = "zoom"


class Appearance:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences
        theme().set_mode(preferences.get(_THEME_KEY, "system"))
        theme().set_zoom(preferences.get(_ZOOM_KEY, USUAL_ZOOM))

    def set_mode(self, mode: str) -> None:
        theme().set_mode(mode)
        self._preferences.set(_THEME_KEY, mode)

    def zoom_by(self, steps: int) -> None:
        """Makes text larger or smaller. With 0 steps, goes back to the usual size."""
        if steps:
            theme().set_zoom(theme().zoom + steps * ZOOMS.step)
        else:
            theme().set_zoom(USUAL_ZOOM)
        self._preferences.set(_ZOOM_KEY, theme().zoom)
