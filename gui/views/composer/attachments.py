"""Attached files, in a message and above the box where it is typed."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QWidget

from backend.chat.parts import Attachment
from gui.state.app import AppState
from gui.views.dialogs.common import show_text_dialog
from gui.views.widgets import (
    STRETCH,
    Button,
    ElidedLabel,
    IconButton,
    discard,
    elided,
    frame,
    literal,
    row,
    styled,
)

_COLUMNS = 2
_ROWS_IN_SIGHT = 2


class AttachmentChip(QFrame):
    """A file's name, which shows its text when clicked. In a draft, it has a cost and can be removed."""

    def __init__(self, file: Attachment, cost: str = "", remove: Callable[[], None] | None = None) -> None:
        super().__init__()
        styled(self, "inset")
        if remove:
            name = self._make_name_button(file, width=110)
            remove_button = IconButton("close", f"Remove {file.name}", remove, size=22)
            cost_label = ElidedLabel("hint", cost)
            self.setLayout(row(name, STRETCH, cost_label, remove_button, spacing=4, margins=(8, 0, 4, 0)))
        else:
            name = self._make_name_button(file, width=320)
            self.setLayout(row(name, spacing=4, margins=(8, 0, 8, 0)))

    def _make_name_button(self, file: Attachment, width: int) -> Button:
        caption = literal(elided(self, file.name, width))
        show = partial(show_text_dialog, self, file.name, "The text that the model gets.", file.text)
        button = Button(caption, show, "section", icon="file-document-outline")
        button.setAccessibleName(file.name)
        return button


class DraftAttachments(QScrollArea):
    """The files of the unsent message, in a grid that scrolls if there are many."""

    def __init__(self, state: AppState) -> None:
        super().__init__(widgetResizable=True)
        self._state = state
        self._chips: list[QWidget] = []
        self._shown_costs: dict[Attachment, str] | None = None
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, 0, 0)
        for grid_column in range(_COLUMNS):
            self._grid.setColumnStretch(grid_column, 1)
        self.setWidget(frame(self._grid))

        state.draft.files_changed.connect(self._refresh)
        state.meter.measured.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        costs = {file: self._describe_cost(file) for file in self._state.chats.current.draft_attachments}
        if costs != self._shown_costs:
            self._shown_costs = costs
            self._replace_chips(costs)
            self.setFixedHeight(self._wanted_height())
            self.setVisible(bool(costs))

    def _describe_cost(self, file: Attachment) -> str:
        tokens = self._state.meter.file_tokens.get(file)
        if tokens is None:
            return "…"
        return f"{tokens:,} tokens" if self._state.model.info else f"about {tokens:,} tokens"

    def _replace_chips(self, costs: dict[Attachment, str]) -> None:
        for chip in self._chips:
            discard(chip)
        detach = self._state.draft.detach
        self._chips = [AttachmentChip(file, cost, partial(detach, file)) for file, cost in costs.items()]
        for index, chip in enumerate(self._chips):
            grid_row, grid_column = divmod(index, _COLUMNS)
            self._grid.addWidget(chip, grid_row, grid_column)

    def _wanted_height(self) -> int:
        if not self._chips:
            return 0
        rows = min(_ROWS_IN_SIGHT, math.ceil(len(self._chips) / _COLUMNS))
        return rows * (self._chips[0].sizeHint().height() + self._grid.verticalSpacing())
