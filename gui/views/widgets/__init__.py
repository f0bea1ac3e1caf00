"""Small parts that the views share. They know nothing of any area of the window.

The parts that nearly every view uses are listed here. The others are imported from their own modules.
"""

from gui.views.widgets.buttons import Button, CopyButton, IconButton, MenuButton
from gui.views.widgets.editors import (
    SearchField,
    fit_to_lines,
    is_enter,
    is_escape,
    show_in_editor,
    typed_text,
)
from gui.views.widgets.fold import Fold
from gui.views.widgets.labels import (
    ElidedLabel,
    app_logo,
    elided,
    error_label,
    label,
    plain_tooltip,
    show_text,
    small_font,
)
from gui.views.widgets.layout import (
    STRETCH,
    Deferred,
    Item,
    centered,
    column,
    discard,
    frame,
    has_focus_within,
    row,
    rule,
    scroll_smoothly,
    styled,
)
from gui.views.widgets.menus import add_action, literal, one_time_menu, show_menu
from gui.views.widgets.progress import progress_bar, show_progress
from gui.views.widgets.switches import Segments, Switch, Toggle, preference_switch

__all__ = [
    "STRETCH",
    "Button",
    "CopyButton",
    "Deferred",
    "ElidedLabel",
    "Fold",
    "IconButton",
    "Item",
    "MenuButton",
    "SearchField",
    "Segments",
    "Switch",
    "Toggle",
    "add_action",
    "app_logo",
    "centered",
    "column",
    "discard",
    "elided",
    "error_label",
    "fit_to_lines",
    "frame",
    "has_focus_within",
    "is_enter",
    "is_escape",
    "label",
    "literal",
    "one_time_menu",
    "plain_tooltip",
    "preference_switch",
    "progress_bar",
    "row",
    "rule",
    "scroll_smoothly",
    "show_in_editor",
    "show_menu",
    "show_progress",
    "show_text",
    "small_font",
    "styled",
    "typed_text",
]
