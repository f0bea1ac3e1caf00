"""What `--attach` names, read for the model."""

from pathlib import Path

from backend.catalog.starters import recommended_to_see
from backend.chat.parts import Attachment, Image
from backend.cli.notes import note
from backend.cli.paths import expanded_paths
from backend.cli.progress_bars import progress_bar
from backend.documents import Reading, ScanError, read_path
from backend.documents.pictures import MOST_PICTURES
from backend.errors import CaesuraError
from backend.progress import Reporter
from backend.runtime.model import Model

File = Attachment | Image


class AttachedFiles:
    """They are read before the model loads, so that a mistake in one shows before that wait."""

    def __init__(self, paths: list[Path] | None) -> None:
        self._readings = {path: _first_reading(path) for path in dict.fromkeys(expanded_paths(paths))}
        _check_picture_count(list(self._readings.values()))

    def for_model(self, model: Model) -> list[File]:
        """A PDF with scans is read again, now that it is known whether the model sees."""
        readings = [_final_reading(path, first, model.info.sees) for path, first in self._readings.items()]
        _check_picture_count(readings)
        if not model.info.sees and any(reading.images for reading in readings):
            raise CaesuraError(f"{model.info.name} cannot see pictures; choose {_one_that_sees()}.")

        files: list[File] = []
        for reading in readings:
            note(*reading.notes)
            files += [*reading.attachments, *reading.images]
        return files


def _first_reading(path: Path) -> Reading:
    try:
        return _read(path, sees=False)
    except ScanError:
        return Reading(has_unread_scans=True)


def _final_reading(path: Path, first: Reading, sees: bool) -> Reading:
    if first.has_unread_scans and sees:
        return _read(path, sees=True)
    if first.has_unread_scans and not first.attachments:
        raise CaesuraError(
            f"{path.name} is a scan; run text recognition on it, or choose {_one_that_sees()}."
        )
    return first


def _read(path: Path, sees: bool) -> Reading:
    with progress_bar(path.name) as show:
        return read_path(path, Reporter(show), sees=sees)


def _check_picture_count(readings: list[Reading]) -> None:
    if sum(len(reading.images) for reading in readings) > MOST_PICTURES:
        raise CaesuraError(f"A message can have at most {MOST_PICTURES} pictures; attach fewer.")


def _one_that_sees() -> str:
    return f"a model that sees, as with --model {recommended_to_see(None).name}"
