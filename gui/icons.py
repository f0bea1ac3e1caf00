"""Material Design icons, from the font that QtAwesome ships.

Importing QtAwesome itself loads eleven other fonts and most of Qt, which doubles the time to launch.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPainter, QPixmap

_SIZES = (16, 18)


@cache
def _font() -> tuple[str, dict[str, str]]:
    package = find_spec("qtawesome")
    assert package and package.origin
    fonts = Path(package.origin).parent / "fonts"
    font_id = QFontDatabase.addApplicationFont(str(next(fonts.glob("materialdesignicons6*.ttf"))))
    codes = json.loads(next(fonts.glob("materialdesignicons6*.json")).read_bytes())
    return QFontDatabase.applicationFontFamilies(font_id)[0], codes


@cache
def glyph_icon(name: str, color: str, disabled_color: str) -> QIcon:
    (family, codes), icon = _font(), QIcon()
    for ratio in {screen.devicePixelRatio() for screen in QGuiApplication.screens()}:
        for size in _SIZES:
            for mode, shade in ((QIcon.Mode.Normal, color), (QIcon.Mode.Disabled, disabled_color)):
                picture = QPixmap(round(size * ratio), round(size * ratio))
                font = QFont(family)
                picture.fill(Qt.GlobalColor.transparent)
                font.setPixelSize(picture.width())
                font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
                with QPainter(picture) as painter:
                    painter.setFont(font)
                    painter.setPen(QColor(shade))
                    painter.drawText(picture.rect(), Qt.AlignmentFlag.AlignCenter, chr(int(codes[name], 16)))
                picture.setDevicePixelRatio(ratio)
                icon.addPixmap(picture, mode)
    return icon
