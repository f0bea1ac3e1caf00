"""Things that the user keeps under a name, in the preferences."""

from functools import partial
from typing import Any

from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver


class NamedItems:
    """Each change can be undone, so replacing or deleting one needs no question."""

    def __init__(self, key: str, noun: str, saver: Saver, notices: Notices) -> None:
        self._key = key
        self._noun = noun
        self._saver = saver
        self._notices = notices

    @property
    def items(self) -> dict[str, Any]:
        return dict(self._saver.preferences.get(self._key, {}))

    def put(self, name: str, value: object) -> None:
        if name := " ".join(name.split()):
            verb = "Replaced" if name in self.items else "Saved"
            self._change(name, value, f"{verb} the {self._noun} “{name}”.")

    def delete(self, name: str) -> None:
        self._change(name, None, f"Deleted the {self._noun} “{name}”.")

    def _change(self, name: str, value: object, what_happened: str) -> None:
        """Each name has its own Undo, which leaves the others as they are."""
        undo = partial(self._store, name, self.items.get(name))
        self._store(name, value)
        self._notices.show(Notice(f"{self._key}: {name}", what_happened, False, "Undo", undo))

    def _store(self, name: str, value: object) -> None:
        """None removes it."""
        items = self.items | {name: value}
        if value is None:
            del items[name]
        self._saver.set_preference(self._key, items)
