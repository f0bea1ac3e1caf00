"""A part of the right panel that folds away. Its heading then says what is set in it."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from gui.state.app import AppState
from gui.state.replies.summaries import Summary
from gui.views.widgets import Deferred, Fold


class Section(Fold):
    """Its content is made when it is first opened, so the sections cost the launch next to nothing."""

    def __init__(
        self,
        state: AppState,
        title: str,
        make_content: Callable[[AppState], QWidget],
        summarize: Callable[[], Summary],
        *beside: QWidget,
    ) -> None:
        deferred = Deferred(lambda: make_content(state))
        deferred.setContentsMargins(0, 0, 0, 12)
        super().__init__(title, deferred, *beside)
        self._deferred = deferred
        self._summarize = summarize
        self.opened.connect(deferred.content)

        chats = state.chats
        for signal in (chats.opened, chats.settings_changed, state.model.changed, state.shape.changed):
            signal.connect(self._refresh)
        self._refresh()

    def focus_content(self) -> None:
        self.set_open(True)
        self._deferred.focus_content()

    def _refresh(self) -> None:
        summary = self._summarize()
        self.show_summary(summary.text, "warning" if summary.is_warning else "count")
