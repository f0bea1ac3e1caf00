"""Stop lists beyond the open chat: presets, the user's own, the default for new chats, and files."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import resources
from backend import CaesuraError
from backend.files import write_text
from backend.stops.lists.reading import keyword_from, read_stop_list
from backend.stops.lists.writing import as_plain_data, write_stop_list
from gui.state.chats import DEFAULT_STOPS, Chats
from gui.state.file_work import FileWork
from gui.state.named_items import NamedItems
from gui.state.notices import Notice, Notices
from gui.state.saver import Saver
from gui.state.stops.keywords import Keywords, StopList


class StopLibrary:
    def __init__(
        self, stops: StopList, chats: Chats, saver: Saver, notices: Notices, files: FileWork
    ) -> None:
        self._stops, self._chats, self._saver, self._notices, self._files = (
            stops,
            chats,
            saver,
            notices,
            files,
        )
        self.saved = NamedItems("stop_lists", "list", saver, notices)

    @cached_property
    def presets(self) -> dict[str, list[object]]:
        return dict(json.loads((resources.FOLDER / "stop-presets.json").read_bytes()))

    @property
    def is_default(self) -> bool:
        return bool(self._stops.keywords) and self._stops.keywords == self._chats.default_settings.keywords

    def use(self, entries: list[object]) -> None:
        """Adds a preset or a saved list to what the chat has."""
        try:
            self._stops.add_all(map(keyword_from, entries))
        except CaesuraError as error:
            self._notices.show(Notice("keyword", str(error), is_error=True))

    def save_as(self, name: str) -> None:
        self.saved.put(name, as_plain_data(self._stops.keywords))

    def make_default(self, on: bool) -> None:
        self._saver.set_preference(DEFAULT_STOPS, as_plain_data(self._stops.keywords if on else ()))
        text = "New chats now start with these keywords." if on else "New chats now start without keywords."
        self._notices.show(Notice("default", text))

    def import_file(self, path: Path, choose_again: Callable[[], None]) -> None:
        chat_id = self._chats.current.id

        def add(keywords: Keywords) -> None:
            self._chats.open(chat_id)
            new = self._stops.add_all(keywords)
            self._notices.show(
                Notice("file", f"Added {new:,} of the {len(keywords):,} keywords in {path.name}.")
            )

        self._files.run(lambda: read_stop_list(path), add, choose_again)

    def export_file(self, path: Path, format_name: str, choose_again: Callable[[], None]) -> None:
        text, loss = write_stop_list(self._stops.keywords, format_name)
        saved = Notice("file", f"Saved {path.name}. {loss}".strip())
        self._files.run(lambda: write_text(path, text), lambda _: self._notices.show(saved), choose_again)
