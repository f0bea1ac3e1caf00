"""What closing the window would lose."""

from collections.abc import Iterator

from gui.state.chats.chats import Chats
from gui.state.chats.message_edits import MessageEdits
from gui.state.files.file_work import FileWork
from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver


class ClosingGuard:
    """Each loss refuses one close, with a notice. Closing again while that shows accepts the loss."""

    def __init__(
        self, chats: Chats, edits: MessageEdits, files: FileWork, saver: Saver, notices: Notices
    ) -> None:
        self._chats = chats
        self._edits = edits
        self._files = files
        self._saver = saver
        self._notices = notices
        self._warned: set[str] = set()  # the topics of its notices
        edits.ended.connect(self._withdraw_what_is_over)
        files.ended.connect(self._withdraw_what_is_over)

    def may_close(self) -> bool:
        self._chats.collect_edits.emit()
        self._saver.flush()
        self._withdraw_what_is_over()
        for warning in self._warnings():
            if warning.topic not in self._notices.showing:
                self._warned.add(warning.topic)
                self._notices.show(warning)
                return False
        return True

    def _warnings(self) -> Iterator[Notice]:
        if self._saver.has_unsaved_chats:
            text = "Some changes are not saved; save them elsewhere, or close the window again to lose them."
            yield Notice("closing", text, True, "Save elsewhere…", self._saver.ask_for_rescue)
        if self._edits.in_progress:
            text = "A message is still being edited; save it, or close the window again to drop the edit."
            yield Notice("editing", text, is_error=True)
        if work := self._files.long_work:
            text = f"Caesura is still {work}; wait for that, or close the window again to stop it."
            yield Notice("working", text, is_error=True)

    def _withdraw_what_is_over(self) -> None:
        """A notice that outlived its cause would count as the warning for the next loss."""
        still_true = {warning.topic for warning in self._warnings()}
        for topic in self._warned - still_true:
            self._notices.dismiss(topic)
        self._warned &= still_true
