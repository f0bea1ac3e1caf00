"""Loads a model that runs on this computer."""

from backend.loading.guards import guarded_load, import_torch
from backend.loading.info import LoadedParts, LoadOptions
from backend.loading.locate import locate_with_header
from backend.progress import Reporter


def load_local(name: str, options: LoadOptions, report: Reporter) -> LoadedParts:
    """`name` is a hub id or an absolute path, as `canonical_name` gives them."""
    path, header = locate_with_header(name, report)
    report("load")

    # The other steps need torch, which takes seconds to import. A download or a refusal does not wait for it.
    import_torch()
    from backend.loading.describe import describe
    from backend.loading.planner import Planner
    from backend.loading.read import read
    from backend.loading.start import start

    with guarded_load(name, report):
        model = describe(path, name, header)
        planner = Planner(model, options)
        while True:
            try:
                plan = planner.plan()
                weights = read(model, plan, report)
                return start(model, plan, weights, report, options.chat_template)
            except Exception as error:
                weights = None  # the next plan needs their memory
                planner.fall_back(error)  # raises once there is nothing left to try
