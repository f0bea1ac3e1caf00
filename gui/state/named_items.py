"""Things that the user keeps under a name, in the preferences."""

from typing import Any

from gui.state.notices import Notice, Notices
from gui.state.saver import Saver


class NamedItems:
    """Each change can be undone, so replacing or deleting one needs no question."""

    def __init__(self, key: str, noun: str, saver: Saver, notices: Notices) -> None:
        self._key, self._noun, self._saver, self._notices = key, noun, saver, notices

    @property
    def items(self) -> dict[str, Any]:
        return dict(self._saver.preferences.get(self._key, {}))

    def put(self, name: str, value: object) -> None:
        if name := " ".join(name.split()):
            verb = "Replaced" if name in self.items else "Saved"
            self._store(self.items | {name: value}, f"{verb} the {self._noun} “{name}”.")

    def delete(self, name: str) -> None:
        rest = {key: value for key, value in self.items.items() if key != name}
        self._store(rest, f"Deleted the {self._noun} “{name}”.")

    def _store(self, items: dict[str, Any], what_happened: str) -> None:
        before = self.items
        self._saver.set_preference(self._key, items)
        self._notices.show(
            Notice(
                self._key, what_happened, False, "Undo", lambda: self._saver.set_preference(self._key, before)
            )
        )
