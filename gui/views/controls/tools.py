"""The switches that give the open chat the tools of a server."""

from PySide6.QtWidgets import QFrame

from backend.tools.status import Phase
from gui.state.app import AppState
from gui.state.tools.labels import describe_status
from gui.views.widgets import (
    STRETCH,
    Button,
    ElidedLabel,
    Switch,
    column,
    discard,
    frame,
    label,
    row,
    show_text,
    styled,
)

_NO_SERVERS = "With a tool server (MCP), the model can look things up and act. Each call waits for you."
_UNTRAINED = (
    "This model's template knows no tools. It is told of them in plain words, and may use them badly."
)


class _ServerRow(QFrame):
    def __init__(self, state: AppState, name: str) -> None:
        super().__init__()
        self._state = state
        self._name = name
        self._status = ElidedLabel("hint")
        self._target = ElidedLabel("hint")
        self._switch = Switch(f"Tools of {name}", height=14)
        self._switch.clicked.connect(lambda is_on: state.tools.switch(state.chats.current, name, is_on))
        heading = row(ElidedLabel(text=name), STRETCH, self._status, self._switch)
        self.setLayout(column(heading, self._target, spacing=0))

    def refresh(self) -> None:
        state = self._state
        server = state.tool_servers.by_name[self._name]
        status = state.running_servers.status_of(self._name)
        is_on = self._name in state.tools.switched_on(state.chats.current)
        self._switch.setChecked(is_on)
        self._switch.setAccessibleDescription(server.target)
        self._target.setText(server.target)
        is_idle = status.phase is Phase.STOPPED
        words = "Starts when you send" if is_idle else describe_status(server, status)
        self._status.setText(words if is_on else "")
        self._status.set_details(status.problem)
        styled(self._status, "error" if status.problem else "hint")


class ToolControls(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._rows: dict[str, _ServerRow] = {}  # by name
        self._column = column()
        self._note = label(kind="hint", wrap=True)
        manage = Button("Tool servers…", state.tool_servers.manager_asked.emit)
        self.setLayout(column(frame(self._column), self._note, row(manage, STRETCH)))
        for signal in (state.chats.opened, state.tools.changed, state.model.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        servers = self._state.tool_servers.by_name
        names = [name for name, server in servers.items() if not server.disabled]
        if names != list(self._rows):
            for old_row in self._rows.values():
                discard(old_row)
            self._rows = {name: _ServerRow(self._state, name) for name in names}
            for new_row in self._rows.values():
                self._column.addWidget(new_row)
        for server_row in self._rows.values():
            server_row.refresh()

        info = self._state.model.info
        if not names:
            show_text(self._note, _NO_SERVERS, "hint")
        else:
            show_text(self._note, _UNTRAINED if info and not info.uses_tools else "", "warning")
