"""Things that the user keeps under a name, such as presets and stop lists."""

from functools import partial
from typing import Any

from backend.chat.chat import one_line
from gui.state.notices import Notice, Notices
from gui.state.preferences.preferences import Preferences


class NamedItems:
    """Each change can be undone, so replacing or deleting an item needs no question."""

    def __init__(self, key: str, noun: str, preferences: Preferences, notices: Notices) -> None:
        """The items are the preference `key`, and notices call one a `noun`."""
        self._key = key
        self._noun = noun
        self._preferences = preferences
        self._notices = notices

    @property
    def items(self) -> dict[str, Any]:
        return dict(self._preferences.get(self._key, {}))

    def put(self, name: str, value: object) -> None:
        name = one_line(name)
        if name:
            verb = "Replaced" if name in self.items else "Saved"
            self._change(name, value, f"{verb} the {self._noun} “{name}”.")

    def delete(self, name: str) -> None:
        self._change(name, None, f"Deleted the {self._noun} “{name}”.")

    def _change(self, name: str, value: object, what_happened: str) -> None:
        """Each name has its own Undo, which leaves the other items as they are."""
        undo = partial(self._store, name, self.items.get(name))
        self._store(name, value)
        self._notices.show(Notice(f"{self._key}: {name}", what_happened, action_label="Undo", action=undo))

    def _store(self, name: str, value: object) -> None:
        """A value of None removes the item."""
        items = self.items
        if value is None:
            items.pop(name, None)
        else:
            items[name] = value
        self._preferences.set(self._key, items)
