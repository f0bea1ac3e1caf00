"""Every colour, named once, and the switch between light and dark."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import resources
from gui.icons import glyph_icon

MODES = ("system", "light", "dark")
ZOOMS = range(70, 201, 10)  # percent
USUAL_ZOOM = 100


@dataclass(frozen=True, kw_only=True)
class Colors:
    surface: str
    panel: str
    field: str
    raised: str
    border: str
    border_strong: str
    text: str
    muted: str
    accent: str
    accent_hover: str
    accent_soft: str
    accent_text: str
    on_accent: str
    danger: str
    danger_soft: str
    warning: str
    warning_soft: str
    unlikely: str
    code_string: str
    code_number: str
    code_name: str


LIGHT = Colors(
    surface="#ffffff",
    panel="#f7f7f8",
    field="#ffffff",
    raised="#ececef",
    border="#e4e4e8",
    border_strong="#d0d0d7",
    text="#1d1d22",
    muted="#62626d",
    accent="#5247d6",
    accent_hover="#4439bf",
    accent_soft="#e9e7fc",
    accent_text="#4a3fc9",
    on_accent="#ffffff",
    danger="#b3261e",
    danger_soft="#fceeed",
    warning="#8a5300",
    warning_soft="#fdeec3",
    unlikely="#fbc9c4",
    code_string="#17703c",
    code_number="#a34a08",
    code_name="#0b629e",
)
DARK = Colors(
    surface="#1c1c20",
    panel="#161619",
    field="#232328",
    raised="#2c2c33",
    border="#2e2e35",
    border_strong="#41414a",
    text="#ebebef",
    muted="#a2a2ae",
    accent="#6257e6",
    accent_hover="#5549d6",
    accent_soft="#2f2c55",
    accent_text="#b1abff",
    on_accent="#ffffff",
    danger="#ff9d94",
    danger_soft="#3a2223",
    warning="#f0c36b",
    warning_soft="#4a3b17",
    unlikely="#6b2b28",
    code_string="#8fd6a4",
    code_number="#f2b380",
    code_name="#85c4f5",
)


class Theme(QObject):
    changed = Signal()

    def __init__(self, application: QApplication) -> None:
        super().__init__(application)
        self._application = application
        self.mode = "system"
        self.zoom = 100
        self.colors = LIGHT
        application.setStyle("Fusion")
        font = application.font()
        font.setPointSizeF(max(font.pointSizeF(), 10))
        application.setFont(font)
        application.setWindowIcon(QIcon(str(resources.FOLDER / "icon.svg")))
        application.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def set_mode(self, mode: str) -> None:
        if mode in MODES and mode != self.mode:
            self.mode = mode
            schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
            self._application.styleHints().setColorScheme(schemes.get(mode, Qt.ColorScheme.Unknown))
            self._apply()

    def icon(self, name: str, color: str = "muted") -> QIcon:
        """An icon in one of the named colours."""
        return glyph_icon(name, getattr(self.colors, color), self.colors.border_strong)

    def set_zoom(self, percent: int) -> None:
        """Scales the text of messages."""
        if (percent := min(max(percent, ZOOMS[0]), ZOOMS[-1])) != self.zoom:
            self.zoom = percent
            self.changed.emit()

    def reading_font(self, scale: float = 1.1) -> QFont:
        font = self._application.font()
        font.setPointSizeF(font.pointSizeF() * scale * self.zoom / 100)
        return font

    def _apply(self) -> None:
        system_is_dark = self._application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.colors = DARK if self.mode == "dark" or (self.mode == "system" and system_is_dark) else LIGHT
        size = self._application.font().pointSizeF()
        sheet = Template((resources.FOLDER / "style.qss").read_text(encoding="utf-8"))
        self._application.setPalette(_palette(self.colors))
        self._application.setStyleSheet(
            sheet.substitute(asdict(self.colors), title_size=round(size * 1.7), small_size=round(size * 0.9))
        )
        self.changed.emit()


@cache
def theme() -> Theme:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return Theme(application)


def _palette(colors: Colors) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colors.raised), QColor(colors.surface))
    for color, roles in (
        (colors.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colors.field, (role.Base, role.ToolTipBase)),
        (colors.panel, (role.AlternateBase,)),
        (colors.muted, (role.PlaceholderText,)),
        (colors.accent, (role.Highlight, role.Accent)),
        (colors.on_accent, (role.HighlightedText,)),
        (colors.accent_text, (role.Link,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    return palette
