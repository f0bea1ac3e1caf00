"""Which side panels are shown. A window too narrow for three columns shows one at a time."""

from PySide6.QtGui import QAction

from gui.state.preferences.flags import SHOW_CHATS, SHOW_CONTROLS
from gui.state.preferences.preferences import Preferences

_WIDTH_FOR_THREE_COLUMNS = 1120


class SidePanels:
    """Works the View menu's switches for the two panels. That leaves the user's preferences as they are."""

    def __init__(self, preferences: Preferences, show_chats: QAction, show_controls: QAction) -> None:
        self._preferences = preferences
        self._show_chats = show_chats
        self._show_controls = show_controls
        self._is_narrow = False
        show_chats.toggled.connect(self._on_chats_toggled)
        show_controls.toggled.connect(self._on_controls_toggled)

    def fit_to(self, window_width: int) -> None:
        is_narrow = window_width < _WIDTH_FOR_THREE_COLUMNS
        if is_narrow != self._is_narrow:
            self._is_narrow = is_narrow
            self._show_chats.setChecked(self._preferences.flag(SHOW_CHATS) and not is_narrow)
            self._show_controls.setChecked(self._preferences.flag(SHOW_CONTROLS))

    def _on_chats_toggled(self, are_chats_shown: bool) -> None:
        """The controls make way for the chats, and come back when those are hidden again."""
        if self._is_narrow:
            are_controls_wanted = self._show_controls.isChecked() or self._preferences.flag(SHOW_CONTROLS)
            self._show_controls.setChecked(are_controls_wanted and not are_chats_shown)

    def _on_controls_toggled(self, are_controls_shown: bool) -> None:
        if self._is_narrow and are_controls_shown:
            self._show_chats.setChecked(False)
