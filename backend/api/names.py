"""From the name in a request to a model. Only what the user has on disk or has loaded can be reached."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from backend.api.errors import ApiError, no_model, quoted
from backend.api.options import DEFAULT_MODEL, ModelHost
from backend.catalog.finding import find_on_disk
from backend.catalog.installed import models_on_disk
from backend.catalog.listing import Listing
from backend.catalog.names import is_on_server, may_stand_for
from backend.runtime.model import Model

# Coding agents ask for their makers' hosted models by default, also for chores that the user never sees.
_HOSTED_MODEL = re.compile(r"claude-[\w.\[\]-]+|gpt-\d[\w.-]*|o\d(?:-[\w.-]+)?")


class Offer(NamedTuple):
    id: str
    context_length: int
    sees: bool


class ModelNames:
    """Its methods may search the disk, so they are for worker threads."""

    def __init__(self, host: ModelHost) -> None:
        self._host = host
        self._listings: dict[str, Listing] = {}  # by id, from the last search
        self._has_searched = False
        self._chosen_paths: frozenset[str] = frozenset()  # which the user has loaded, from anywhere

    def offers(self) -> list[Offer]:
        """The loaded model comes first, with the context that it has here."""
        loaded = self._loaded()
        self._search()
        offers = []
        if loaded:
            offers.append(_offer_of(loaded))
        for model_id, listing in self._listings.items():
            if not listing.obstacle and not (loaded and _is_same(loaded, listing.name)):
                offers.append(Offer(model_id, listing.context, listing.sees))
        return offers

    def offer_for(self, asked: str) -> Offer:
        name = self.resolve(asked)
        loaded = self._loaded()
        if loaded and name in (None, loaded.info.name):
            return _offer_of(loaded)
        if name is None:
            raise no_model()
        listing = self._listed(name)
        return Offer(asked, listing.context, listing.sees) if listing else Offer(asked, 0, sees=False)

    def resolve(self, asked: str) -> str | None:
        """The name to load, or None for whichever model is loaded."""
        loaded = self._loaded()
        if loaded and asked == loaded.info.name:
            return asked
        if asked in ("", DEFAULT_MODEL):
            return None

        # A search is slow, so it is made only for a name that the last one does not settle.
        listing = self._listed(asked)
        is_hosted = _HOSTED_MODEL.fullmatch(asked)
        is_settled = not listing.obstacle if listing else is_hosted and self._has_searched
        if not is_settled:
            self._search()
            listing = self._listed(asked)
        if listing is None and is_hosted:
            return None
        if listing is None:
            raise not_on_disk(asked)
        if listing.obstacle:
            refusal = listing.refusal or f"{listing.label} cannot run ({listing.obstacle}); choose another."
            raise ApiError(400, refusal, param="model", code="model_cannot_run")
        return loaded.info.name if loaded and _is_same(loaded, listing.name) else listing.name

    def _loaded(self) -> Model | None:
        model = self._host.model
        if model and Path(model.info.name).is_absolute():
            self._chosen_paths |= {model.info.name}
        return model

    def _search(self) -> None:
        """A model's id is its name, unless that is a path and its label is as clear."""
        listings = [listing for listing in models_on_disk() if is_on_disk(listing.name)]
        label_counts = Counter(listing.label for listing in listings)
        by_id = {}
        for listing in listings:
            goes_by_label = Path(listing.name).is_absolute() and label_counts[listing.label] == 1
            by_id[listing.label if goes_by_label else listing.name] = listing

        unlisted = self._chosen_paths - {listing.name for listing in listings}
        self._listings = by_id | {path: Listing(path, path) for path in unlisted if is_on_disk(path)}
        self._has_searched = True

    def _listed(self, asked: str) -> Listing | None:
        listings = self._listings
        if asked in listings:
            return listings[asked]
        for listing in listings.values():
            if asked.casefold() in (listing.name.casefold(), listing.label.casefold()):
                return listing
        return next((listing for listing in listings.values() if may_stand_for(asked, listing.name)), None)


def is_on_disk(name: str) -> bool:
    """If so, loading it uses no network."""
    path = None if is_on_server(name) else find_on_disk(name)
    return path is not None and path.exists()


def not_on_disk(name: str) -> ApiError:
    message = (
        f"There is no model {quoted(name)} on this computer; "
        f"name one from /v1/models, or “{DEFAULT_MODEL}” for the loaded one."
    )
    return ApiError(404, message, param="model", code="model_not_found")


def _offer_of(model: Model) -> Offer:
    return Offer(model.info.name, model.info.context_length, model.info.sees)


def _is_same(model: Model, name: str) -> bool:
    """One file can go by its path, its id with a quantisation, or its id with the file's name."""
    path = None if model.info.server else find_on_disk(model.info.name)
    return path is not None and path == find_on_disk(name)
