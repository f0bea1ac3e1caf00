"""The call that loads a model."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from backend.catalog.names import canonical_name, is_on_server
from backend.configuration.models_file import read_library
from backend.loading.info import LoadOptions
from backend.progress import LoadProgress, Reporter
from backend.runtime.model import Model


def load_model(
    name: str | Path,
    *,
    device: str = "auto",
    int8: bool | None = None,
    on_progress: Callable[[LoadProgress], None] | None = None,
    cancel: threading.Event | None = None,
) -> Model:
    """Loads a hub id, downloading it the first time, a folder, a GGUF file, or a server's `address#model`.

    `int8=None` leaves the choice to Caesura. Setting `cancel` makes the call raise `CancelledError`.
    """
    name = canonical_name(name)
    if is_on_server(name):
        from backend.runtime.server_model import ServerModel

        return ServerModel(name)
    return _load_on_this_computer(name, LoadOptions(device, int8), Reporter(on_progress, cancel))


def _load_on_this_computer(name: str, options: LoadOptions, report: Reporter) -> Model:
    # Imported here, so that importing `backend` stays quick.
    from backend.catalog.starters import with_starter_sampling
    from backend.loading.load import load_local
    from backend.runtime.local_model import LocalModel

    users_template = read_library().templates.get(name, "")
    parts = load_local(name, replace(options, chat_template=users_template), report)
    info = replace(parts.info, defaults=with_starter_sampling(parts.info.defaults, name))
    return LocalModel(replace(parts, info=info))
