"""Asks which chats to save, in what format and where, or which files to open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QListWidget, QWidget

from backend.transcripts.writing import FORMATS, file_stem
from gui.rendering.pdf import save_pdf
from gui.state.app import AppState
from gui.views.dialogs.common import Dialog, choose_file_to_open, choose_file_to_save, choose_folder
from gui.views.widgets import STRETCH, Button, Segments, column, label, row, styled

_LABELS = {suffix: form.label for suffix, form in FORMATS.items()} | {"pdf": "PDF"}
_FORMAT = "export_format"


class ExportDialog(Dialog):
    def __init__(self, state: AppState, parent: QWidget, selected: list[str]) -> None:
        super().__init__(parent, "Export", 440)
        self._state = state
        self._owner = parent
        self._scopes = (
            {"this chat": [state.chats.current.id]}
            if len(selected) == 1
            else {f"{len(selected):,} selected": selected}
        )
        if (everything := state.chats.all_ids()) and len(selected) == 1 and not state.chats.current.tree:
            self._scopes.clear()
        if len(everything) > 1 or not self._scopes:
            self._scopes[f"all {len(everything):,}" if len(everything) > 1 else "all chats"] = everything
        self._chosen = next(iter(self._scopes.values()))
        scopes = Segments(list(self._scopes), self._choose)
        scopes.select(next(iter(self._scopes)))
        self._formats = styled(QListWidget(), "choices")
        self._hint = label(kind="hint")
        self._formats.setAccessibleName("Format")
        self._formats.addItems(list(_LABELS.values()))
        self._formats.setFixedHeight(len(_LABELS) * self._formats.sizeHintForRow(0) + 4)
        self._formats.currentRowChanged.connect(self._explain)
        self._formats.itemDoubleClicked.connect(self._go_on)
        last = state.saver.preferences.get(_FORMAT)
        self._formats.setCurrentRow(list(_LABELS).index(last) if last in _LABELS else 0)
        buttons = row(STRETCH, Button("Cancel", self.reject), self.default_button("Save…", self._go_on))
        self.fill(scopes, column(self._formats, self._hint), buttons)
        self._formats.setFocus()

    @property
    def _suffix(self) -> str:
        return list(_LABELS)[self._formats.currentRow()]

    def _choose(self, scope: str) -> None:
        self._chosen = self._scopes[scope]
        self._explain()

    def _explain(self) -> None:
        holds = "Every branch, with the settings" if self._suffix == "json" else "The open branch"
        self._hint.setText(
            f"{holds}, in {'a file for each chat' if _is_folder(self._chosen, self._suffix) else 'one file'}."
        )

    def _go_on(self) -> None:
        self._state.saver.set_preference(_FORMAT, self._suffix)
        self.accept()
        ask_to_save(self._state, self._owner, self._chosen, self._suffix)


def _is_folder(chat_ids: list[str], suffix: str) -> bool:
    return len(chat_ids) > 1 and not (suffix in FORMATS and FORMATS[suffix].is_one_file)


def ask_to_save(state: AppState, parent: QWidget, chat_ids: list[str], suffix: str) -> None:
    def save(path: Path) -> None:
        typed = path.suffix.lower()[1:]
        wanted = typed if typed in _LABELS and len(chat_ids) == 1 else suffix
        again: Callable[[], None] = partial(ask_to_save, state, parent, chat_ids, suffix)
        state.exports.save(chat_ids, path, wanted, again, save_pdf if wanted == "pdf" else None)

    if _is_folder(chat_ids, suffix):
        choose_folder(state.saver, parent, "Choose a folder for the chats", save)
    else:
        summary = state.chats.summaries.get(chat_ids[0]) if len(chat_ids) == 1 else None
        name = f"{file_stem(summary.title if summary else 'Chats')}.{suffix}"
        choose_file_to_save(state.saver, parent, "Save transcript", name, save)


def ask_to_open(state: AppState, parent: QWidget) -> None:
    def open_all(paths: list[Path]) -> None:
        state.imports.open(paths, partial(ask_to_open, state, parent))

    choose_file_to_open(state.saver, parent, "Open transcripts", open_all, several=True)
