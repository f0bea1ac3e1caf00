from copy import deepcopy

from hypothesis import given
from hypothesis import strategies as st

from backend.generation.repetition.guard import RepetitionGuard
from backend.generation.repetition.reader import TextReader
from backend.generation.vocabulary import Vocabulary
from tests.support.tokenizers import word_tokenizer

VOCABULARY = Vocabulary(word_tokenizer([" the", " old", " dog", " sits", " of", " Rex", "Kind", "Chorus"]))
FRAGMENTS = [
    " the old dog sits",
    " the old",
    " Rex of the",
    " Rex",
    " dog" * 36,
    ".",
    "\n",
    "\n\n",
    "\nKind: the old dog",
    "\nkind:\n ",
    "\nChorus:\n",
    "\n```\n",
    '{"',
    '"}',
    "</think>",
    "天气很好",
    " кот спит тут",
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)


def new_guard():
    return RepetitionGuard(VOCABULARY, ["So the old dog sits.", "天气很好"], ["Hi"])


def penalties_along(guard, tokens):
    found = [guard.penalty()]
    for token in tokens:
        guard.accept(token)
        found.append(guard.penalty())
    return found


@given(st.lists(st.tuples(texts, st.integers(0, 50)), max_size=4), texts)
def test_a_guard_that_took_tokens_back_equals_one_that_never_saw_them(edits, ending):
    rewound = new_guard()
    kept = []
    for text, count in edits:
        tokens = VOCABULARY.encode(text)
        penalties_along(rewound, tokens)
        kept += tokens
        count = min(count, len(kept))
        rewound.take_back(count)
        del kept[len(kept) - count :]

    fresh = new_guard()
    penalties_along(fresh, kept)
    # Writing it all once more brings out whatever is wrongly remembered.
    probe = VOCABULARY.encode(ending + "".join(text for text, _ in edits))
    assert penalties_along(rewound, probe) == penalties_along(fresh, probe)


def test_going_back_to_any_place_and_writing_the_same_again_changes_nothing():
    text = "Kind: the old dog sits\nSo Rex of the Rex sits the old dog\n"
    tokens = VOCABULARY.encode(text * 2)
    expected = penalties_along(new_guard(), tokens)
    for length in range(len(tokens) // 2 + 1):
        for kept in range(max(0, length - 6), length):
            guard = new_guard()
            penalties_along(guard, tokens[:length])
            guard.take_back(length - kept)
            assert penalties_along(guard, tokens[kept:]) == expected[kept:]


def test_a_penalty_that_was_given_out_never_changes():
    guard = new_guard()
    tokens = VOCABULARY.encode("So the old dog")
    given_out = penalties_along(guard, tokens)
    copies = deepcopy(given_out)
    assert given_out[-1].amounts

    guard.take_back(len(tokens))
    penalties_along(guard, VOCABULARY.encode("".join(FRAGMENTS)))
    assert given_out == copies


def test_taking_back_does_not_read_the_reply_again(monkeypatch):
    guard = new_guard()
    before = penalties_along(guard, VOCABULARY.encode("".join(FRAGMENTS)))
    monkeypatch.delattr(TextReader, "read")
    guard.take_back(3)
    assert guard.penalty() == before[-4]
