"""What the model library asks of this computer. Each question takes a while, so ask it in the background."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from backend import CaesuraError
from backend.catalog.finding import find_on_disk
from backend.catalog.fit import Machine, this_machine
from backend.catalog.installed import models_on_disk
from backend.catalog.listing import Listing
from backend.catalog.names import canonical_name, is_on_server
from backend.catalog.starters import Starter, recommended, seeing_starters, starter_models
from gui.state.models.devices import CPU
from gui.state.models.labels import short_name


def machine_for(device: str) -> Machine:
    """This computer's memory, without the GPU's for someone who has chosen the CPU."""
    machine = this_machine()
    return replace(machine, gpu_memory=0) if device == CPU.name else machine


def listings_on_disk(recent: list[str], hidden: set[str]) -> list[Listing]:
    """Those with a `recent` name come first, and those with a `hidden` one are left out."""
    shown = [listing for listing in models_on_disk() if listing.name not in hidden]
    return with_names_first(shown, recent)


def usable_names_on_disk() -> set[str]:
    try:
        return {listing.name for listing in models_on_disk() if is_usable(listing)}
    except CaesuraError:  # the list of models says what is wrong
        return set()


def name_to_download(typed: str) -> str:
    """The hub id that loading `typed` would download, or "" if it would download nothing."""
    with suppress(CaesuraError, OSError):  # loading says what is wrong
        name = canonical_name(typed)
        is_on_hub = not is_on_server(name) and not Path(name).is_absolute()
        if is_on_hub and not find_on_disk(name):
            return name
    return ""


def starter_listings(machine: Machine) -> list[Listing]:
    """The best starter model for this computer, and the others from small to large, then those that see."""
    best = recommended(machine)
    names_on_disk = usable_names_on_disk()
    starters = sorted(starter_models(), key=lambda starter: (starter != best, starter.parameters))
    starters += seeing_starters()
    return [_listing_of(starter, starter == best, starter.name in names_on_disk) for starter in starters]


def is_usable(listing: Listing) -> bool:
    return listing.footprint is not None and not listing.obstacle


def with_names_first(listings: list[Listing], names: list[str]) -> list[Listing]:
    """The listings with these names, in the order of the names, and then the rest as they were."""

    def rank(listing: Listing) -> int:
        return names.index(listing.name) if listing.name in names else len(names)

    return sorted(listings, key=rank)


def _listing_of(starter: Starter, is_best: bool, is_downloaded: bool) -> Listing:
    source = "Best for this computer" if is_best else starter.purpose
    if is_downloaded:
        source += " · downloaded"
    return Listing(
        starter.name,
        short_name(starter.name),
        source,
        starter.footprint,
        disk_bytes=starter.download_bytes,
        context=starter.context,
        licence=starter.licence,
    )
