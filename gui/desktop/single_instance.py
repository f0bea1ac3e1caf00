"""One window for each data folder, since two would write over each other's chats."""

import hashlib

from PySide6.QtCore import QLockFile, QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from backend.files import data_folder


class SingleInstance(QObject):
    launched_again = Signal()

    def claim(self) -> bool:
        """If another window has the folder, asks it to come forward and gives False."""
        folder = data_folder().absolute()
        name = f"caesura-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            return True  # opening the store will explain this
        self._lock = QLockFile(str(folder / "window.lock"))
        self._lock.setStaleLockTime(0)  # only the death of its process frees the lock
        if not self._lock.tryLock(0) and self._lock.error() == QLockFile.LockError.LockFailedError:
            socket = QLocalSocket()
            socket.connectToServer(name)
            socket.waitForConnected(1000)
            return False
        self._server = QLocalServer(self)
        self._server.newConnection.connect(self._on_connection)
        QLocalServer.removeServer(name)
        self._server.listen(name)
        return True

    def _on_connection(self) -> None:
        self._server.nextPendingConnection().deleteLater()
        self.launched_again.emit()
