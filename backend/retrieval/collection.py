"""The documents that one question is put to, searched as one run of passages."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from backend.chat.events import Excerpts, Passage
from backend.chat.parts import Attachment
from backend.retrieval.document_index import DocumentIndex
from backend.retrieval.embedding_models import EmbeddingModel
from backend.retrieval.quoting import as_attachment
from backend.retrieval.splitting import Span
from backend.retrieval.tables import Tables
from backend.retrieval.words import Scores, WordIndex


class Collection:
    """Passages are numbered through all the documents. They share one word index, so that scores compare."""

    def __init__(self, documents: Sequence[Attachment], indexes: Sequence[DocumentIndex]) -> None:
        self.documents = tuple(documents)
        self.indexes = tuple(indexes)
        self._tables = [Tables(document) for document in documents]
        self._firsts = [0, *accumulate(len(index.spans) for index in indexes)]
        self.words = WordIndex(
            (document.name, index.passage(number))
            for document, index in zip(documents, indexes, strict=True)
            for number in range(len(index.spans))
        )

    def numbers_of(self, document: Attachment) -> range:
        place = self.documents.index(document)
        return range(self._firsts[place], self._firsts[place + 1])

    def by_document(self, scores: Scores) -> list[Scores]:
        """Views, so a change to one is a change to `scores`."""
        return np.split(scores, self._firsts[1:-1])

    def numbers_on_page(self, page: int) -> list[int]:
        numbers = []
        for document, index, first in zip(self.documents, self.indexes, self._firsts, strict=False):
            if 1 <= page <= len(document.page_starts):
                start, end, *_ = (*document.page_starts[page - 1 : page + 1], len(document.text))
                overlaps = (span.start < end and start < span.end for span in index.spans)
                numbers += [number for number, overlap in enumerate(overlaps, first) if overlap]
        return numbers

    def is_embedded(self, model: EmbeddingModel) -> bool:
        return all(index.vectors(model).is_complete for index in self.indexes)

    def similarities(self, model: EmbeddingModel, vector: NDArray[np.float32]) -> Scores:
        # Not `@`, which would wake a pool of BLAS threads to spin beside the reply.
        products = [np.einsum("pw,w->p", index.vectors(model).rows, vector) for index in self.indexes]
        return np.concatenate(products)

    def text_of(self, number: int) -> str:
        place, span = self._locate(number)
        return self.documents[place].text[span.start : span.end]

    def excerpts(self, numbers: Iterable[int]) -> tuple[Excerpts, ...]:
        """One for each document. Passages that follow each other become one."""
        passages: list[list[Passage]] = [[] for _ in self.documents]
        for place, span in self._runs(numbers):
            passages[place].append(self._passage_at(place, span))
        named = zip(self.documents, passages, strict=True)
        return tuple(Excerpts.of(document, tuple(own)) for document, own in named)

    def quoted(self, numbers: Iterable[int]) -> list[str]:
        """The same passages as the model gets them."""
        runs = [(self.documents[place], self._passage_at(place, span)) for place, span in self._runs(numbers)]
        return [as_attachment(document.name, passage).quoted for document, passage in runs]

    def _passage_at(self, place: int, span: Span) -> Passage:
        passage = _passage_of(self.documents[place], span)
        return replace(passage, text=self._tables[place].heading_for(span) + passage.text)

    def _runs(self, numbers: Iterable[int]) -> list[tuple[int, Span]]:
        runs: list[tuple[int, Span]] = []
        for place, piece in map(self._locate, sorted(numbers)):
            span = self._tables[place].with_whole_rows(piece)
            follows_last = runs and runs[-1][0] == place and runs[-1][1].end >= span.start
            start = runs.pop()[1].start if follows_last else span.start
            runs.append((place, Span(start, span.end)))
        return runs

    def _locate(self, number: int) -> tuple[int, Span]:
        place = bisect_right(self._firsts, number) - 1
        return place, self.indexes[place].spans[number - self._firsts[place]]


def _passage_of(document: Attachment, span: Span) -> Passage:
    text = document.text[span.start : span.end].rstrip()
    if not document.page_starts:
        return Passage(text=text.lstrip("\n"))
    first_visible = span.start + len(text) - len(text.lstrip())
    return Passage(
        text=text.lstrip("\n"),
        first_page=max(1, bisect_right(document.page_starts, first_visible)),
        last_page=max(1, bisect_right(document.page_starts, span.start + len(text) - 1)),
    )
