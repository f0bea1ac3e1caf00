"""Attached files, in a message and above the box where it is typed."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QWidget

from backend.chat.message import Attachment
from gui.state.app import AppState
from gui.views.dialogs.common import show_text_dialog
from gui.views.widgets import Button, ElidedLabel, IconButton, discard, elided, frame, literal, row, styled


class AttachmentChip(QFrame):
    def __init__(self, file: Attachment, cost: str = "", remove: Callable[[], None] | None = None) -> None:
        super().__init__()
        styled(self, "inset")
        show = partial(show_text_dialog, self, file.name, "The text that the model gets.", file.text)
        name = Button(
            literal(elided(self, file.name, 110 if remove else 320)), show, "section", "file-document-outline"
        )
        name.setAccessibleName(file.name)
        line = row(name, spacing=4, margins=(8, 0, 4 if remove else 8, 0))
        if remove:
            line.addStretch()
            line.addWidget(ElidedLabel("hint", cost))
            line.addWidget(IconButton("close", f"Remove {file.name}", remove, size=22))
        self.setLayout(line)


class DraftAttachments(QScrollArea):
    """Two rows at most, and the rest scroll."""

    def __init__(self, state: AppState) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._state = state
        self._chips: list[QWidget] = []
        self._shown: object = None
        self._grid = QGridLayout()
        self.setWidget(frame(self._grid))
        self._grid.setContentsMargins(0, 0, 0, 0)
        for side in (0, 1):
            self._grid.setColumnStretch(side, 1)
        state.draft.files_changed.connect(self._refresh)
        state.draft.measured.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        draft = self._state.draft
        about = "" if self._state.model.info else "about "
        costs = {file: draft.file_tokens.get(file) for file in self._state.chats.current.draft_attachments}
        if self._shown == (costs, about):
            return
        for chip in self._chips:
            discard(chip)
        self._shown = costs, about
        self._chips = [
            AttachmentChip(
                file, "…" if cost is None else f"{about}{cost:,} tokens", partial(draft.detach, file)
            )
            for file, cost in costs.items()
        ]
        for index, chip in enumerate(self._chips):
            self._grid.addWidget(chip, *divmod(index, 2))
        rows = min(2, (len(costs) + 1) // 2)
        self.setFixedHeight(
            rows * (self._chips[0].sizeHint().height() + self._grid.verticalSpacing()) if rows else 0
        )
        self.setVisible(bool(costs))
