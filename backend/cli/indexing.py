"""Gets the documents that are too long to go in whole ready to be searched by meaning."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy

from backend.chat.chat import Chat
from backend.chat.parts import Attachment, Image
from backend.cli.attachments import File
from backend.cli.notes import note
from backend.cli.progress_bars import progress_bar
from backend.errors import CaesuraError, CancelledError
from backend.files import MEGABYTE
from backend.progress import Reporter
from backend.retrieval.embedding_models import suited_to
from backend.retrieval.library import library
from backend.runtime.model import Model

_WORDS_ALONE = "Passages are found by their words alone"


def long_documents(model: Model, chat: Chat, text: str, files: Sequence[File]) -> tuple[Attachment, ...]:
    """Those that the message which is about to be sent gets only in parts."""
    drafted = copy(chat)
    drafted.draft = text
    drafted.draft_attachments = tuple(file for file in files if isinstance(file, Attachment))
    drafted.draft_images = tuple(file for file in files if isinstance(file, Image))
    return model.plan_documents(drafted).in_parts


def prepare_for_one_question(documents: Sequence[Attachment], wants_meaning: bool) -> None:
    """Indexing takes minutes, so it is done only when asked for. An index that exists is always used."""
    if not documents or library.is_embedded(documents):
        return
    if not wants_meaning:
        note(_how_to_get_meaning(documents))
        return

    _download_model_for(documents)
    note("Indexing for a search by meaning, which can take minutes; Ctrl+C skips it.")
    try:
        with progress_bar("the documents") as show:
            library.index(documents, keep=True, report=Reporter(show))
    except KeyboardInterrupt:
        note(f"{_WORDS_ALONE}, as indexing was skipped.")


class BackgroundIndexer:
    """Indexes between a chat's replies. Without `keep` it writes nothing to disk."""

    def __init__(self, may_download: bool, keep: bool) -> None:
        self._may_download = may_download
        self._keep = keep
        self._known: set[Attachment] = set()
        self._waiting: Sequence[Attachment] = ()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="indexing")
        self._cancel = threading.Event()

    def before_reply(self, documents: Sequence[Attachment]) -> None:
        if self._known.issuperset(documents):
            return
        if self._may_download:
            _download_model_for(documents)
        self._known.update(documents)
        if not suited_to(documents).is_on_disk:
            note(_how_to_get_meaning(documents))
        elif not library.is_embedded(documents):
            note(f"{_WORDS_ALONE} until the documents are indexed, which goes on between replies.")
            self._waiting = documents

    def after_reply(self) -> None:
        """Not sooner, as loading the embedding model would hold up that reply."""
        if self._waiting:
            self._thread.submit(self._index, self._waiting)
            self._waiting = ()

    def close(self) -> None:
        """What is done so far is saved, and the next run goes on from there."""
        self._cancel.set()
        self._thread.shutdown()

    def _index(self, documents: Sequence[Attachment]) -> None:
        try:
            with suppress(CancelledError):
                library.index(documents, keep=self._keep, report=Reporter(cancel=self._cancel))
        except CaesuraError as error:
            note(str(error))


def _download_model_for(documents: Sequence[Attachment]) -> None:
    embedding_model = suited_to(documents)
    if not embedding_model.is_on_disk:
        note(f"Downloading {embedding_model.label} ({embedding_model.download_bytes // MEGABYTE} MB).")
        with progress_bar(embedding_model.label) as show:
            embedding_model.download(Reporter(show))


def _how_to_get_meaning(documents: Sequence[Attachment]) -> str:
    embedding_model = suited_to(documents)
    cost = "indexes the documents first"
    if not embedding_model.is_on_disk:
        cost = f"fetches {embedding_model.label} ({embedding_model.download_bytes // MEGABYTE} MB) once"
    return f"{_WORDS_ALONE}; to search by meaning too, add --download-embedder, which {cost}."
