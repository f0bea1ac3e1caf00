"""Plain text to be read exactly, such as a command or a tool's arguments."""

from gui.views.widgets.editors import fit_to_lines
from gui.views.widgets.layout import styled
from gui.views.widgets.text_box import TextBox


class Readout(TextBox):
    def __init__(self, name: str, text: str = "", *, least_lines: int = 1, most_lines: int = 12) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.use_monospaced_font()  # first, as a font that is set after the look gets lost
        styled(self, "readout")
        self.setAccessibleName(name)
        self.setPlainText(text)
        fit_to_lines(self, least=least_lines, most=most_lines, padding=24)
