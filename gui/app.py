"""Start-up and shut-down."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from functools import partial

import qasync
from PySide6.QtWidgets import QApplication

from backend.errors import brief
from gui.desktop.logs import log_path, report_unexpected_errors, start_logging
from gui.desktop.single_instance import SingleInstance
from gui.state.app import AppState
from gui.state.notices import Notice
from gui.views.dialogs.common import open_in_desktop
from gui.views.window import MainWindow
from gui.worker import Worker


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if sys.platform == "linux" and not any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        sys.exit("There is no display, so the window cannot open; run caesura-cli chat instead.")
    # A frame takes the GIL many times, and would wait 5 ms for each while another thread computes.
    sys.setswitchinterval(0.0002)
    application = QApplication(sys.argv)
    application.setApplicationName("Caesura")
    application.setDesktopFileName("caesura")
    # Otherwise closing the window would stop the loop before the chats are saved.
    application.setQuitOnLastWindowClosed(False)
    instance = SingleInstance()
    if not instance.claim():
        print("Caesura is already open.", file=sys.stderr)
        return
    start_logging()
    loop = qasync.QEventLoop(application)
    asyncio.set_event_loop(loop)
    running = loop.create_task(_run(instance))
    running.add_done_callback(lambda _: loop.stop())
    loop.run_forever()
    if running.done():
        running.result()
    logging.shutdown()
    # Everything is saved. A thread may still be inside native code, which a normal exit would
    # wait for or crash in.
    os._exit(0)


async def _run(instance: SingleInstance) -> None:
    loop = asyncio.get_running_loop()
    state = AppState(Worker(loop))
    report_unexpected_errors(loop, lambda error: _show_error(state, error))
    window = MainWindow(state)
    instance.launched_again.connect(window.come_forward)
    closed = asyncio.Event()
    window.closed.connect(closed.set)
    # Quitting from the dock, or logging out, stops the loop without letting this coroutine finish.
    window.closed.connect(state.shut_down)
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            loop.add_signal_handler(number, window.close)
    window.show()
    loop.call_later(0.05, gc.enable)
    loop.call_later(0.05, state.model.restore)  # after the first paint: importing torch holds the GIL
    loop.call_later(5, state.recovery.back_up_if_due)
    await closed.wait()


def _show_error(state: AppState, error: BaseException) -> None:
    text = f"Something went wrong ({brief(error)}); if it happens again, restart Caesura."
    show_log = partial(open_in_desktop, log_path())
    state.notices.show(
        Notice("unexpected", text, is_error=True, action_label="Show the log", action=show_log)
    )
