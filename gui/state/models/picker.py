"""The rules of the dialog in which a model is chosen. One `ModelPicker` serves one opening of it."""

from backend import CaesuraError
from backend.catalog.listing import Listing
from backend.catalog.names import canonical_name, name_on_hub
from backend.catalog.starters import recommended, seeing_starters, starter_models
from gui.state.models.choice import Choice
from gui.state.models.library import ModelLibrary
from gui.state.models.lookups import name_to_download
from gui.state.models.model import ModelState

# The row of a server that did not answer has no refusal of its own.
_SILENT_SERVER = "This server offers no model just now; check it, or choose another."


class ModelPicker:
    def __init__(self, model: ModelState, library: ModelLibrary) -> None:
        self._model = model
        self._library = library
        current = model.wanted or model.last_used or Choice("")
        self.first_name = current.name
        self._int8 = current.int8  # None leaves it to the backend, until the user touches the switch
        self.hub_id_to_download = ""  # what loading the typed name would download, if anything
        self._sizes = {
            starter.name: starter.download_bytes for starter in starter_models() + seeing_starters()
        }
        self._has_quantisations: dict[str, bool] = {}  # by name, for what the hub has listed
        self._partly_here: set[str] = set()  # repositories of which a GGUF file has been downloaded

    @property
    def starts_with_int8(self) -> bool:
        """Where the switch stands at first."""
        info = self._model.info
        if info and not info.server:
            return info.int8
        return self._int8 is not False

    @property
    def download_bytes(self) -> int:
        """0 if there is nothing to download, or if its size is not known."""
        return self._sizes.get(self.hub_id_to_download, 0)

    def set_int8(self, is_on: bool) -> None:
        self._int8 = is_on

    def note_listed(self, on_hub: list[Listing]) -> None:
        for listing in on_hub:
            self._has_quantisations[listing.name] = bool(listing.quantisations and not listing.obstacle)
            if listing.disk_bytes:
                self._sizes[listing.name] = listing.disk_bytes

    def note_on_disk(self, on_disk: list[Listing]) -> None:
        names = {listing.name for listing in on_disk}
        self._partly_here = {name.partition(":")[0] for name in names if name_on_hub(name)} - names

    def offers_quantisations(self, typed: str) -> bool:
        """As `repository_to_open`, by what has been found out in the background."""
        return bool(self._repository_in(typed, self.hub_id_to_download))

    def repository_to_open(self, typed: str) -> str:
        """The id of the repository whose quantisations are to be offered before anything loads, or ""."""
        return self._repository_in(typed, name_to_download(typed) if _mentions_gguf(typed) else "")

    def _repository_in(self, typed: str, to_download: str) -> str:
        if self._has_quantisations.get(typed):
            return typed
        # Whoever types the id again wants another of its files. Those that are here have their own rows.
        hub_name = name_on_hub(typed.strip())
        if hub_name and hub_name in self._partly_here and typed != self.first_name:
            return hub_name
        # Typing asks the hub nothing, but nearly all such repositories say in their name what they hold.
        looks_like_one = _mentions_gguf(to_download) and ":" not in to_download
        return to_download if self._has_quantisations.get(to_download, looks_like_one) else ""

    def wants_suggestion(self, typed: str) -> bool:
        """Not if a name has been typed, a model has been asked for, or the last one used is still here."""
        if typed != self.first_name or self._model.wanted:
            return False
        return not self.first_name or bool(self.hub_id_to_download)

    def best_starter(self) -> str:
        machine = self._library.machine
        starter = recommended(machine) if machine else starter_models()[0]
        return starter.name

    def load(self, typed: str, selected: Listing | None) -> None:
        """Raises `CaesuraError` for what is not a model's name, or is known not to load."""
        if selected and selected.obstacle and selected.name == typed:
            raise CaesuraError(f"Nothing was loaded. {selected.refusal or _SILENT_SERVER}")
        self._model.choose(Choice(canonical_name(typed), self._int8))


def _mentions_gguf(name: str) -> bool:
    return "gguf" in name.lower()
