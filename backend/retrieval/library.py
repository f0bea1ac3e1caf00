"""The indexes that this process has in memory. `library` is the one instance; any thread may use it."""

from __future__ import annotations

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet, WeakValueDictionary

from backend.chat.events import Excerpts
from backend.chat.parts import Attachment
from backend.errors import CaesuraError
from backend.progress import Reporter
from backend.retrieval.embedding_models import EmbeddingModel, suited_to
from backend.storage.blobs import digest_of

if TYPE_CHECKING:  # the window starts sooner without numpy
    from backend.retrieval.collection import Collection
    from backend.retrieval.document_index import DocumentIndex
    from backend.retrieval.embedder import Embedder
    from backend.retrieval.question import Question
    from backend.retrieval.ranking import Similarities

_COLLECTIONS_IN_MEMORY = 3
_PASSAGES_BETWEEN_SAVES = 2_000
_SECONDS_BETWEEN_LOOKS = 0.05  # at whether the models are still busy

_log = logging.getLogger(__name__)


class ChatModel(Protocol):
    @property
    def is_busy(self) -> bool: ...


class Library:
    def __init__(self) -> None:
        self.uses_meaning = True  # if not, only words count, and nothing is embedded
        self._lock = threading.Lock()
        self._collections: OrderedDict[tuple[Attachment, ...], Collection] = OrderedDict()  # latest last
        self._indexes: WeakValueDictionary[str, DocumentIndex] = WeakValueDictionary()
        self._embedder_lock = threading.Lock()
        self._embedders: dict[Path, Embedder] = {}
        self._chat_models: WeakSet[ChatModel] = WeakSet()
        self._chat_models_lock = threading.Lock()

    def give_way_to(self, model: ChatModel) -> None:
        """Embedding waits while this model works. An engine's threads wait for each other at every step, so
        one that has to share its core slows them all."""
        with self._chat_models_lock:
            self._chat_models.add(model)

    def index(self, documents: Sequence[Attachment], *, keep: bool, report: Reporter | None = None) -> None:
        """Makes the word index, and then any vectors that are missing, if the embedding model is on disk.

        Nothing is written without `keep`. After a `CancelledError`, the next call goes on from there.
        """
        report = report or Reporter()
        report("index")
        collection = self._collection_of(documents)
        model = suited_to(documents)
        folder = model.folder
        if not (self.uses_meaning and folder and documents):
            return

        indexes = list(dict.fromkeys(collection.indexes))
        total = sum(len(index.spans) for index in indexes)
        done_before = 0

        def before_passage(done: int) -> None:
            report("index", done_before + done, total)
            while self._is_a_model_busy():
                time.sleep(_SECONDS_BETWEEN_LOOKS)
                report("index", done_before + done, total)

        embedder = self._embedder_in(folder)  # also if all is done, so that no question waits for it
        for index in indexes:
            _embed(index, model, embedder, keep, before_passage)
            done_before += len(index.spans)
        report("index", total, total)

    def is_embedded(self, documents: Sequence[Attachment]) -> bool:
        """Whether a look-up would search by meaning too."""
        model = suited_to(documents)
        return self.uses_meaning and model.is_on_disk and self._collection_of(documents).is_embedded(model)

    def look_up(
        self,
        documents: Sequence[Attachment],
        question: Question,
        tokens: int,
        count_tokens: Callable[[str], int],
    ) -> tuple[Excerpts, ...]:
        """The best passages that take at most so many tokens when quoted. It writes nothing."""
        from backend.retrieval.packing import packed
        from backend.retrieval.ranking import ranked

        collection = self._collection_of(documents)
        numbers = ranked(collection, question, self._similarities_in(collection))
        return packed(collection, numbers, tokens, count_tokens)

    def keep_only(self, digests: Container[str]) -> None:
        """Forgets every other document, on disk and in memory. A digest is the SHA-256 of the text."""
        from backend.retrieval import vector_files

        with self._lock:
            for digest, index in list(self._indexes.items()):
                if digest not in digests:
                    index.is_wanted = False
                    del self._indexes[digest]
            for documents, collection in list(self._collections.items()):
                if not all(index.is_wanted for index in collection.indexes):
                    del self._collections[documents]
        vector_files.keep_only(digests)

    def _collection_of(self, documents: Sequence[Attachment]) -> Collection:
        from backend.retrieval.collection import Collection

        key = tuple(documents)
        with self._lock:
            if key not in self._collections:
                self._collections[key] = Collection(key, [self._index_of(document) for document in key])
            self._collections.move_to_end(key)
            while len(self._collections) > _COLLECTIONS_IN_MEMORY:
                self._collections.popitem(last=False)
            return self._collections[key]

    def _index_of(self, document: Attachment) -> DocumentIndex:
        from backend.retrieval.document_index import DocumentIndex

        digest = digest_of(document)
        index = self._indexes.get(digest) or DocumentIndex(digest, document.text)
        self._indexes[digest] = index
        return index

    def _similarities_in(self, collection: Collection) -> Similarities | None:
        """None until every passage has its vector, since those that had one would be favoured."""
        model = suited_to(collection.documents)
        folder = model.folder
        if not (self.uses_meaning and folder and collection.is_embedded(model)):
            return None
        try:
            embedder = self._embedder_in(folder)
        except CaesuraError as error:  # `index` tells the user
            _log.warning("Searching by words alone: %s", error)
            return None
        return lambda text: collection.similarities(model, embedder.embed(text))

    def _embedder_in(self, folder: Path) -> Embedder:
        from backend.retrieval.embedder import Embedder

        with self._embedder_lock:
            if folder not in self._embedders:
                self._embedders[folder] = Embedder(folder)
            return self._embedders[folder]

    def _is_a_model_busy(self) -> bool:
        with self._chat_models_lock:
            return any(model.is_busy for model in self._chat_models)


def _embed(
    index: DocumentIndex,
    model: EmbeddingModel,
    embedder: Embedder,
    keep: bool,
    before_passage: Callable[[int], None],
) -> None:
    """Two threads may be at one document. They then take turns, and neither repeats the other's work."""
    vectors = index.vectors(model)

    def save() -> None:
        with vectors.lock:
            if keep and index.is_wanted:
                vectors.save()

    try:
        while not vectors.is_complete:
            before_passage(vectors.done)
            with vectors.lock:
                if not vectors.is_complete:
                    vectors.add(embedder.embed(index.passage(vectors.done)))
            if vectors.done % _PASSAGES_BETWEEN_SAVES == 0:
                save()
    finally:
        save()


library = Library()
