"""All the state of one running app."""

from PySide6.QtCore import QTimer

from gui.state.appearance import Appearance
from gui.state.chat_model import ChatModelOffer
from gui.state.chats import Chats
from gui.state.closing import ClosingGuard
from gui.state.draft import Draft
from gui.state.exports import Exports
from gui.state.file_work import FileWork
from gui.state.imports import Imports
from gui.state.inspector import Inspector
from gui.state.long_pastes import LongPastes
from gui.state.message_edits import MessageEdits
from gui.state.model import ModelState
from gui.state.model_library import ModelLibrary
from gui.state.notices import Notices
from gui.state.presets import Presets
from gui.state.read_ahead import ReadAhead
from gui.state.recovery import Recovery
from gui.state.replies import Replies
from gui.state.saver import Saver
from gui.state.search import Search
from gui.state.stops.keywords import StopList
from gui.state.stops.library import StopLibrary
from gui.worker import Worker

_EXIT_WAIT_SECONDS = 0.7


class AppState:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.notices = Notices()
        self.saver = Saver(self.notices)
        self.appearance = Appearance(self.saver)
        self.chats = Chats(self.saver, self.notices)
        self.stop_list = StopList(self.chats, self.notices)
        files = self._files = FileWork(worker, self.notices)
        self.stop_library = StopLibrary(self.stop_list, self.chats, self.saver, self.notices, files)
        self.model = ModelState(worker, self.saver, self.notices)
        self.replies = Replies(worker, self.chats, self.model, self.saver, self.notices)
        self._read_ahead = ReadAhead(worker, self.chats, self.model, self.replies, self.saver)
        self.model_library = ModelLibrary(worker, self.model, self.notices)
        self._model_offer = ChatModelOffer(self.chats, self.model, self.replies, self.notices)
        self.edits = MessageEdits(self.chats, self.replies, self.notices)
        self.draft = Draft(worker, self.chats, self.model, self.replies, files, self.notices)
        self.long_pastes = LongPastes(self.chats, self.draft, self.notices)
        self.inspector = Inspector(worker, self.chats, self.model, self.replies, self.saver, self.notices)
        self.search = Search(self.chats, self.saver)
        self.presets = Presets(self.chats, self.saver, self.notices)
        self.imports = Imports(worker, self.chats, self.saver, files, self.notices)
        self.exports = Exports(self.chats, self.saver, files, self.notices)
        self.recovery = Recovery(worker, self.chats, self.saver, self.imports, self.notices)
        self.closing = ClosingGuard(self.chats, self.edits, files, self.saver, self.notices)

    def shut_down(self) -> None:
        """Saves first, gives the worker a moment to hand over held-back text, and saves again."""
        self.saver.flush()
        self.replies.stop_all()
        self.model.abandon()
        self._files.stop(_EXIT_WAIT_SECONDS)
        self.worker.stop(_EXIT_WAIT_SECONDS)
        self.replies.close()
        self.saver.flush()
        self.saver.close()
        self.model_library.finish_deleting()
        # The garbage collector may free these on the worker thread, where Qt cannot stop a timer.
        for owner in (self.notices, self._read_ahead):
            for timer in owner.findChildren(QTimer):
                timer.stop()
