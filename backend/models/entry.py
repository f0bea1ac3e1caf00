"""The call that loads a model."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from backend.models.defaults import with_starter_sampling
from backend.models.library.settings import read_library
from backend.models.locate import canonical_name, is_on_server, locate
from backend.models.model import Model
from backend.models.progress import LoadProgress, Reporter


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
    report = Reporter(on_progress, cancel)
    name = canonical_name(name)
    if is_on_server(name):
        from backend.models.servers.model import ServerModel

        return ServerModel(name)
    folder = locate(name, report)
    report("load")
    from backend.models.loading import load_parts
    from backend.models.local_model import LocalModel

    parts = load_parts(folder, name, device, int8, report)
    if template := read_library().templates.get(name):
        parts.vocabulary.tokenizer.chat_template = template
    info = replace(parts.info, defaults=with_starter_sampling(parts.info.defaults, name))
    return LocalModel(replace(parts, info=info))
