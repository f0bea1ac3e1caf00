"""The menu of devices that a model can run on."""

import asyncio
from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from gui.state.app import AppState
from gui.state.models.devices import AUTOMATIC, CPU, Device, find_gpus
from gui.views.widgets import add_action, literal


class DeviceMenu(QMenu):
    """It looks for GPUs when it is first opened, which keeps the launch short."""

    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__("De&vice", parent)
        self._state = state
        self._group = QActionGroup(self)
        self._gpus: asyncio.Future[list[Device]] | None = None
        self.aboutToShow.connect(self._fill)

    def _fill(self, *_: object) -> None:
        if self._gpus is None:
            self._gpus = self._state.worker.run_in_background(find_gpus)
            self._gpus.add_done_callback(self._fill)
        model = self._state.model
        devices = [AUTOMATIC, CPU, *(self._gpus.result() if self._gpus.done() else [])]
        if model.device not in (device.name for device in devices):  # such as a card that has been taken out
            devices.append(Device(model.device, model.device.upper()))
        self.clear()
        for device in devices:
            action = add_action(self, literal(device.label), partial(model.choose_device, device.name))
            action.setCheckable(True)
            action.setChecked(device.name == model.device)
            self._group.addAction(action)
        if not self._gpus.done():
            self.addAction("Looking for GPUs…").setEnabled(False)
        elif not self._gpus.result():
            self.addAction("No GPU was found").setEnabled(False)
