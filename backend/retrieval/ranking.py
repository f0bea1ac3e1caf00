"""Puts a collection's passages in the order in which a question needs them."""

import heapq
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from backend.retrieval.collection import Collection
from backend.retrieval.question import Question
from backend.retrieval.words import Scores

Similarities = Callable[[str], Scores]

_SHARE_OF_MEANING = 0.8  # of a passage's score; its words give the rest
_SHARE_OF_NEIGHBOURS = 0.6  # how much of the better neighbour's score a passage gains

_SURE_BY_WORDS = 2  # the best matches of the words are sent whatever their meaning
_MOST_RANKED = 200
# How many places go to the search with the lead-up, for each that goes to the question alone: by the number
# of signs that the question is a follow-up.
_LEAD_UP_PACES = (0.1, 0.4, 2.0)
_PAGE = re.compile(r"\b(?:pages?|p\.)\s*(\d{1,5})\b", re.IGNORECASE)
_MOST_PAGES = 3
_OPENING_PASSAGES = 6


def ranked(collection: Collection, question: Question, similarities: Similarities | None) -> list[int]:
    """The numbers of passages, best first. Without `similarities`, only words count."""
    if question.is_about_the_whole:
        return _spread(collection, question)

    best = _best_for(question.text, collection, similarities)
    if question.lead_up:
        in_context = _best_for(f"{question.text}\n{question.lead_up}", collection, similarities)
        pace = _LEAD_UP_PACES[question.signs_of_follow_up]
        best = [number for _, number in heapq.merge(_paced(best, 1), _paced(in_context, pace))]

    pages = [int(page) for page in _PAGE.findall(question.text)[:_MOST_PAGES]]
    on_pages = [number for page in pages for number in collection.numbers_on_page(page)]
    return list(dict.fromkeys(on_pages + best)) or _spread(collection, question)


def _best_for(text: str, collection: Collection, similarities: Similarities | None) -> list[int]:
    by_words = _scaled(collection.words.scores(text))
    if similarities is None:
        return _in_order(by_words, collection)
    meaning = similarities(text)
    by_meaning = _scaled(np.maximum(meaning - np.median(meaning), 0))
    best = _in_order(_SHARE_OF_MEANING * by_meaning + (1 - _SHARE_OF_MEANING) * by_words, collection)
    # A name or a part number means little to the embedding model, but must still be found.
    sure = [
        int(number) for number in np.argsort(-by_words, kind="stable")[:_SURE_BY_WORDS] if by_words[number]
    ]
    return list(dict.fromkeys(best[:_SURE_BY_WORDS] + sure + best))


def _in_order(scores: Scores, collection: Collection) -> list[int]:
    scores = scores.copy()
    # An answer often runs on past the passage that names its subject.
    for own in collection.by_document(scores):
        padded = np.pad(own, 1)
        own += _SHARE_OF_NEIGHBOURS * np.maximum(padded[:-2], padded[2:])
    order = np.argsort(-scores, kind="stable")[:_MOST_RANKED]
    return [int(number) for number in order if scores[number] > 0]


def _scaled(scores: Scores) -> Scores:
    """So that the best is 1, and the two kinds can be added."""
    best = scores.max(initial=0)
    return scores / best if best > 0 else scores


def _paced(numbers: Sequence[int], pace: float) -> Iterator[tuple[float, int]]:
    return ((place / pace, number) for place, number in enumerate(numbers, 1))


def _spread(collection: Collection, question: Question) -> list[int]:
    """The beginning, and then ever finer samples from all through the documents that were attached last."""
    latest = [document for document in question.latest_documents if document in collection.documents]
    documents = dict.fromkeys(latest or collection.documents)
    numbers = [number for document in documents for number in collection.numbers_of(document)]
    order = numbers[:_OPENING_PASSAGES]
    parts = 2
    while parts <= _MOST_RANKED and numbers:
        places = [len(numbers) * part // parts for part in range(1, parts, 2)]
        order += [number for place in places for number in numbers[place : place + 2]]
        parts *= 2
    return list(dict.fromkeys(order))
