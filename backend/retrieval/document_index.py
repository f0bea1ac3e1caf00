"""One document's passages, and their vectors as far as they have been made."""

import threading

import numpy as np
from numpy.typing import NDArray

from backend.retrieval import vector_files
from backend.retrieval.embedding_models import EmbeddingModel
from backend.retrieval.splitting import split

_VERSION = 1  # raise it when `Embedder` changes, so that saved vectors are made again


class Vectors:
    """Filled from the first passage on, by whoever holds `lock`."""

    def __init__(self, index: "DocumentIndex", model: EmbeddingModel) -> None:
        self.lock = threading.Lock()
        self._path = vector_files.path_of(index.digest, model.label)
        self._recipe = f"{_VERSION} {model.name}".encode() + np.array(index.spans, "<i8").tobytes()
        self.rows = np.zeros((len(index.spans), vector_files.WIDTH), np.float32)
        saved = vector_files.read(self._path, self._recipe)
        self.rows[: len(saved)] = saved
        self.done = len(saved)
        self._saved = len(saved)

    @property
    def is_complete(self) -> bool:
        return self.done == len(self.rows)

    def add(self, vector: NDArray[np.float32]) -> None:
        # Rounded as on disk, so that a restart finds the same passages.
        self.rows[self.done] = vector.astype(np.float16)
        self.done += 1

    def save(self) -> None:
        done = self.done
        if done > self._saved or (done and not self._path.exists()):
            vector_files.write(self._path, self._recipe, self.rows[:done].astype(np.float16))
            self._saved = done
        vector_files.note_use(self._path)


class DocumentIndex:
    def __init__(self, digest: str, text: str) -> None:
        self.digest = digest
        self.text = text
        self.spans = split(text)
        self.is_wanted = True  # False once no chat has the document; nothing of it is written after that
        self._vectors: dict[EmbeddingModel, Vectors] = {}

    def passage(self, number: int) -> str:
        start, end = self.spans[number]
        return self.text[start:end]

    def vectors(self, model: EmbeddingModel) -> Vectors:
        return self._vectors.get(model) or self._vectors.setdefault(model, Vectors(self, model))
