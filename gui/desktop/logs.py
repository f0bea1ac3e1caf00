"""The log file, and the errors that nothing else catches."""

import asyncio
import logging
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from PySide6.QtCore import QMessageLogContext, QtMsgType, qInstallMessageHandler

from backend.files import data_folder

_MOST_BYTES = 500_000
_OLDER_FILES = 2
_log = logging.getLogger("gui")


def log_path() -> Path:
    return data_folder() / "logs" / "caesura.log"


def start_logging() -> None:
    with suppress(OSError):  # opening the store explains a folder that cannot be written to
        log_path().parent.mkdir(mode=0o700, exist_ok=True)
        handler = RotatingFileHandler(
            log_path(), maxBytes=_MOST_BYTES, backupCount=_OLDER_FILES, encoding="utf-8"
        )
        logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    qInstallMessageHandler(_log_qt_message)


def _log_qt_message(kind: QtMsgType, _context: QMessageLogContext, text: str) -> None:
    if kind != QtMsgType.QtDebugMsg:
        _log.warning(text)


def report_unexpected_errors(loop: asyncio.AbstractEventLoop, show: Callable[[BaseException], None]) -> None:
    """Logs what is raised in Qt's slots, in tasks and on any thread, and calls `show` on the loop."""

    def report(error: BaseException | None) -> None:
        _log.error("Unexpected error", exc_info=error)
        loop.call_soon_threadsafe(show, error or Exception())

    def report_from_loop(_loop: asyncio.AbstractEventLoop, details: dict[str, Any]) -> None:
        report(details.get("exception") or Exception(details["message"]))

    sys.excepthook = lambda _kind, error, _traceback: report(error)
    threading.excepthook = lambda failure: report(failure.exc_value)
    loop.set_exception_handler(report_from_loop)
