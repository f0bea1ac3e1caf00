import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.chat.parts import Attachment
from backend.retrieval.collection import Collection
from backend.retrieval.document_index import DocumentIndex
from backend.retrieval.embedding_models import ENGLISH, MULTILINGUAL, suited_to
from backend.retrieval.library import Library
from backend.retrieval.question import Question
from backend.retrieval.ranking import ranked
from backend.retrieval.splitting import PASSAGE_BYTES, split
from backend.retrieval.words import WordIndex
from tests.support.long_documents import catalogue, pages_in

PASSAGES = [
    "Nothing is near, and not far.",
    "The kettles are boiling.",
    "東京の図書館は月曜日に閉まります。",
    "我们的猫喜欢睡觉。",
    "서울에서는 도서관이 문을 닫습니다",
    "ห้องสมุดปิดวันจันทร์",
    "Le café est fermé.",
    "An ofﬁcial in-\nstallation.",
    "def getUserName(self):",
    "पुस्तकालय बंद है",
    "Библиотека закрыта.",
]
INDEX = WordIndex(("a", text) for text in PASSAGES)


def look_up(question, *documents, tokens=2_000):
    return Library().look_up(documents, Question(question), tokens, len)


@pytest.mark.parametrize(
    ("question", "number"),
    [
        ('NEAR( "NOT * ^ text: -', 0),
        ("Does a kettle boil?", 1),
        ("図書館はいつ閉まる？", 2),
        ("猫呢", 3),
        ("도서관은?", 4),
        ("ห้องสมุดเปิดไหม", 5),
        ("CAFE?", 6),
        ("official", 7),
        ("installation", 7),
        ("the user's name", 8),
        ("पुस्तकालय कहाँ", 9),
        ("БИБЛИОТЕКА", 10),
    ],
)
def test_words_are_found_in_any_script(question, number):
    scores = INDEX.scores(question)
    assert scores.argmax() == number
    assert scores[number] > 0


@given(st.lists(st.sampled_from(['"', "*", "(", "OR", "NOT", "name:", "\0", "\u0301", " "]) | st.text()))
def test_no_question_is_query_syntax(pieces):
    assert INDEX.scores("kettle " + "".join(pieces[:8])[:40])[1] > 0


@given(
    st.lists(st.tuples(st.sampled_from(["word ", "End. ", "\n", " ", "語", "。", "x"]), st.integers(1, 400)))
)
def test_passages_hold_all_the_text_once(runs):
    text = "".join(piece * count for piece, count in runs)
    passages = [text[start:end] for start, end in split(text)]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(passage.strip() and len(passage.encode()) <= PASSAGE_BYTES for passage in passages)


def test_the_best_match_of_the_words_is_sent_whatever_its_meaning():
    document = catalogue()
    collection = Collection([document], [DocumentIndex("", document.text)])
    by_words = collection.words.scores("x17")
    order = ranked(collection, Question("x17"), lambda _: np.linspace(0, 1, len(by_words), dtype=np.float32))
    assert by_words.argmax() in order[:3]


def test_a_question_can_name_a_page():
    assert 12 in pages_in(look_up("What is on page 12?", catalogue()))
    assert 40 in pages_in(look_up("What is on p. 40?", catalogue()))


@pytest.mark.parametrize("question", ["", "Summarise this document", "xyzzy"])
def test_with_nothing_to_look_for_the_start_and_samples_are_given(question):
    pages = pages_in(look_up(question, catalogue(), tokens=5_000))
    assert min(pages) == 1
    assert max(pages) > 20


def test_a_file_is_found_by_its_name_and_has_no_pages():
    files = [Attachment(f"app/{name}.py", f"x = {len(name)}") for name in ("main", "settings", "db")]
    found = [each for each in look_up("What is in settings?", *files) if each.passages]
    assert [(each.document, each.passages[0].first_page) for each in found] == [("app/settings.py", None)]


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("An ofﬁcial “text”, in English. " * 40 + "A café.", ENGLISH),
        ("Die Bücherei bleibt über die Feiertage geschlossen.", MULTILINGUAL),
        ("我们的猫喜欢睡觉。", MULTILINGUAL),
    ],
    ids=["English", "German", "Chinese"],
)
def test_the_embedding_model_suits_the_language(hub, text, model):
    assert suited_to([Attachment("a", text)]) == model
