"""Names that are moving to `names`, `finding` and `backend.loading.locate`."""

from importlib import import_module
from pathlib import Path

from backend.catalog.finding import find_on_disk as find_on_disk
from backend.catalog.names import QUICK_START_MODEL as QUICK_START_MODEL
from backend.catalog.names import canonical_name as canonical_name
from backend.catalog.names import is_on_server as is_on_server
from backend.progress import Reporter


def locate(name: str, report: Reporter) -> Path:
    return Path(import_module("backend.loading.locate").locate(name, report))
