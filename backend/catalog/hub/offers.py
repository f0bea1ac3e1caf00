"""The GGUF models that a repository on the hub offers, and which of them suits this computer."""

from dataclasses import dataclass
from statistics import median_high
from typing import Any

from backend.catalog.fit import Fit, Machine
from backend.catalog.gguf_names import (
    FINEST_FIRST,
    QUICKEST_FIRST,
    Quantisation,
    preference,
    quantisation_in,
    whole_models,
)
from backend.catalog.judgement.gguf_sizes import footprint_by_name, parameters_in_file
from backend.catalog.judgement.on_hub import gguf_parameters_of
from backend.catalog.names import is_gguf_path
from backend.weights.footprint import Footprint
from backend.weights.gguf.header import part_names

# Up to this size a CPU writes quickly enough at 8 bits, and coarser weights do the most harm.
_SMALL_MODEL = 2_100_000_000  # parameters
# A file with less than this share of the usual parameters in its repository is a draft model or an adapter.
_LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Offer:
    file: str  # its first, if it is split
    quantisation: Quantisation
    size: int  # of all its parts, or 0 if the hub has not said
    parameters: int  # or 0

    @property
    def footprint(self) -> Footprint | None:
        return footprint_by_name(self.quantisation, self.size, self.parameters) if self.parameters else None


def offers_in(summary: dict[str, Any]) -> list[Offer]:
    """Only a summary that was asked for with `blobs` has the sizes of the files."""
    sizes = {file["rfilename"]: int(file.get("size") or 0) for file in summary.get("siblings") or []}
    offers = []
    for file in whole_models([file for file in sizes if is_gguf_path(file)]):
        quantisation = quantisation_in(file)
        size = sum(sizes[part] for part in part_names(file))
        parameters = parameters_in_file(quantisation, size, gguf_parameters_of(summary))
        offers.append(Offer(file, quantisation, size, parameters))
    return offers


def best_offer(offers: list[Offer], machine: Machine) -> Offer | None:
    """A good one for which there is room, or else the one that needs the least memory."""
    main = _of_the_main_model(offers)
    readable = [offer for offer in main if not offer.quantisation.is_unreadable] or main
    with_room = [offer for offer in readable if _fit(offer, machine) not in (Fit.NEEDS_ROOM, Fit.NOT_AT_ALL)]
    if not with_room:
        return min(readable, key=_least_memory, default=None)

    good = [offer for offer in with_room if not offer.quantisation.is_last_resort] or with_room
    on_one_device = [offer for offer in good if _fit(offer, machine) is not Fit.SLOWLY]

    # The time for a token follows the bytes of the weights, but a card is quick enough with any that fit.
    is_on_card = machine.gpu_memory and on_one_device
    is_small = all(offer.parameters <= _SMALL_MODEL for offer in good)
    order = FINEST_FIRST if is_on_card or is_small else QUICKEST_FIRST
    return min(on_one_device or good, key=lambda offer: preference(offer.file, order))


def _of_the_main_model(offers: list[Offer]) -> list[Offer]:
    """A file's parameters can be told from its size only if its name gives its quantisation."""
    counts = [offer.parameters for offer in offers if offer.quantisation.name]
    usual = median_high(counts) if counts else 0
    return [offer for offer in offers if offer.parameters >= _LEAST_SHARE * usual]


def _fit(offer: Offer, machine: Machine) -> Fit | None:
    footprint = offer.footprint
    return machine.fit(footprint) if footprint else None


def _least_memory(offer: Offer) -> int:
    footprint = offer.footprint
    return footprint.int8 if footprint else 0
