"""All the state of one running app."""

from PySide6.QtCore import QTimer

from backend import CaesuraError
from backend.storage.store import Store
from gui.state.appearance import Appearance
from gui.state.chats import Chats
from gui.state.draft import Draft
from gui.state.file_work import FileWork
from gui.state.inspector import Inspector
from gui.state.message_edits import MessageEdits
from gui.state.model import ModelState
from gui.state.notices import Notice, Notices
from gui.state.presets import Presets
from gui.state.read_ahead import ReadAhead
from gui.state.replies import Replies
from gui.state.saver import Saver
from gui.state.search import Search
from gui.state.stops.keywords import StopList
from gui.state.stops.library import StopLibrary
from gui.state.transcript_files import TranscriptFiles
from gui.worker import Worker

_EXIT_WAIT_SECONDS = 0.7


class AppState:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.notices = Notices()
        self.saver = self._open_store()
        self.appearance = Appearance(self.saver)
        self.chats = Chats(self.saver, self.notices)
        self.stop_list = StopList(self.chats, self.notices)
        files = FileWork(worker, self.notices)
        self.stop_library = StopLibrary(self.stop_list, self.chats, self.saver, self.notices, files)
        self.model = ModelState(worker, self.saver, self.notices)
        self.replies = Replies(worker, self.chats, self.model, self.saver, self.notices)
        self._read_ahead = ReadAhead(worker, self.chats, self.model, self.replies, self.saver)
        self.edits = MessageEdits(self.chats, self.replies, self.notices)
        self.draft = Draft(worker, self.chats, self.model, self.replies, files, self.notices)
        self.inspector = Inspector(worker, self.chats, self.model, self.replies, self.saver, self.notices)
        self.search = Search(self.chats, self.saver)
        self.presets = Presets(self.chats, self.saver, self.notices)
        self.files = TranscriptFiles(files, self.chats, self.notices)

    def may_close(self) -> bool:
        """Says no once, with the reason, if closing would lose words."""
        self.chats.collect_edits.emit()
        self.saver.flush()
        if self.saver.has_unsaved_chats and "closing" not in self.notices.showing:
            text = "Some changes are not saved; export the chat, or close the window again to lose them."
            self.notices.show(Notice("closing", text, is_error=True))
            return False
        return True

    def shut_down(self) -> None:
        """Saves first, gives the worker a moment to hand over held-back text, and saves again."""
        self.saver.flush()
        self.replies.stop()
        self.model.abandon()
        self.worker.stop(_EXIT_WAIT_SECONDS)
        self.replies.close()
        self.saver.flush()
        self.saver.close()
        # The garbage collector may free these on the worker thread, where Qt cannot stop a timer.
        for owner in (self.notices, self._read_ahead):
            for timer in owner.findChildren(QTimer):
                timer.stop()

    def _open_store(self) -> Saver:
        try:
            return Saver(Store.open_default(), self.notices)
        except CaesuraError as error:
            text = f"{error} Until then, chats last only while this window is open, unless you export them."
            self.notices.show(Notice("history", text, is_error=True))
            return Saver(Store(None), self.notices)
