"""Stop lists beyond the open chat: presets, the user's own, the default for new chats, and files."""

import json
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import resources
from backend import CaesuraError, Chat
from backend.files import write_text
from backend.stops.folding import fold
from backend.stops.lists.reading import StopFile, keyword_from, read_stop_file
from backend.stops.lists.writing import as_plain_data, write_stop_list
from gui.state.chats.chats import DEFAULT_STOPS, Chats
from gui.state.files.file_work import FileWork
from gui.state.keywords.keywords import StopList
from gui.state.notices import Notice, Notices
from gui.state.preferences.named_items import NamedItems
from gui.state.saving.saver import Saver


class StopLibrary:
    def __init__(
        self, stops: StopList, chats: Chats, saver: Saver, notices: Notices, files: FileWork
    ) -> None:
        self._stops = stops
        self._chats = chats
        self._saver = saver
        self._notices = notices
        self._files = files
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
            self._notices.show_here(Notice("keyword", str(error), is_error=True))

    def save_as(self, name: str) -> None:
        self.saved.put(name, as_plain_data(self._stops.keywords))

    def make_default(self, on: bool) -> None:
        self._saver.set_preference(DEFAULT_STOPS, as_plain_data(self._stops.keywords if on else ()))
        text = "New chats now start with these keywords." if on else "New chats now start without keywords."
        self._notices.show(Notice("default", text))

    def import_file(self, path: Path, choose_again: Callable[[], None]) -> None:
        add = partial(self._add_imported, self._chats.current, path, choose_again)
        self._files.run(partial(_read, path), add, choose_again)

    def export_file(self, path: Path, format_name: str, choose_again: Callable[[], None]) -> None:
        keywords = self._stops.keywords

        def write() -> str:
            text, loss = write_stop_list(keywords, format_name)
            write_text(path, text)
            return loss

        def tell(loss: str) -> None:
            self._notices.show(Notice("file", f"Saved {path.name}. {loss}".strip()))

        self._files.run(write, tell, choose_again)

    def _return_to(self, chat: Chat) -> None:
        """The user may have left the chat while its file was being read."""
        self._chats.open(chat.id)
        if self._chats.current is not chat:
            raise CaesuraError("The chat that those keywords were for has been deleted; import them again.")

    def _add_imported(self, chat: Chat, path: Path, choose_again: Callable[[], None], file: StopFile) -> None:
        self._return_to(chat)
        count_before = len(self._stops.keywords)
        new = self._stops.add_all(file.keywords)
        added = set(self._stops.keywords[count_before:])

        def swap_for(with_quotes: StopFile) -> None:
            self._return_to(chat)
            self._stops.replace_all(tuple(word for word in self._stops.keywords if word not in added))
            self._add_imported(chat, path, choose_again, with_quotes)

        def keep_quotes() -> None:
            self._files.run(partial(_read, path, keep_quotes=True), swap_for, choose_again)

        text = " ".join(
            [f"Added {new:,} of the {len(file.keywords):,} keywords in {path.name}.", *file.notes]
        )
        if file.lost_quotes:
            self._notices.show_here(Notice("file", text, action_label="Keep the quotes", action=keep_quotes))
        else:
            self._notices.show_here(Notice("file", text, stays=bool(file.notes)))


def _read(path: Path, keep_quotes: bool = False) -> StopFile:
    file = read_stop_file(path, keep_quotes)
    for keyword in file.keywords:  # folding is remembered, so the window's thread will not have to do it
        fold(keyword.text, False)
    return file
