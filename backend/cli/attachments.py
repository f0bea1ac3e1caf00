"""What `--attach` names, from reading it to indexing the documents that are too long to go in whole."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

from backend.catalog.starters import recommended_to_see
from backend.chat.chat import Chat
from backend.chat.parts import Attachment, Image
from backend.cli.notes import note
from backend.cli.paths import expanded_paths
from backend.cli.progress_bars import progress_bar
from backend.documents import Reading, ScanError, read_path
from backend.documents.pictures import MOST_PICTURES
from backend.errors import CaesuraError
from backend.files import MEGABYTE
from backend.progress import Reporter
from backend.retrieval.embedding_models import suited_to
from backend.retrieval.library import library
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


class Indexer:
    """Gets a chat's long documents ready to be searched. Without `keep` it writes no index to disk."""

    def __init__(self, model: Model, may_download: bool, keep: bool) -> None:
        self._model = model
        self._may_download = may_download
        self._keep = keep
        self._prepared: set[Attachment] = set()

    def prepare(self, chat: Chat, text: str, files: Sequence[File]) -> None:
        """For the message that is about to be sent."""
        drafted = copy(chat)
        drafted.draft = text
        drafted.draft_attachments = tuple(file for file in files if isinstance(file, Attachment))
        drafted.draft_images = tuple(file for file in files if isinstance(file, Image))
        documents = self._model.plan_documents(drafted).in_parts
        if self._prepared.issuperset(documents):
            return
        self._prepared.update(documents)
        self._get_embedding_model(documents)
        try:
            with progress_bar("for a search by meaning (Ctrl+C skips it)") as show:
                library.index(documents, keep=self._keep, report=Reporter(show))
        except KeyboardInterrupt:
            note("Indexing was skipped, so passages are found by their words.")

    def _get_embedding_model(self, documents: Sequence[Attachment]) -> None:
        embedding_model = suited_to(documents)
        if embedding_model.is_on_disk:
            return
        if self._may_download:
            with progress_bar(embedding_model.label) as show:
                embedding_model.download(Reporter(show))
        else:
            megabytes = embedding_model.download_bytes // MEGABYTE
            note(
                "Passages are found by their words alone; to search by meaning too, add --download-embedder, "
                f"which fetches {embedding_model.label} ({megabytes} MB) once."
            )
