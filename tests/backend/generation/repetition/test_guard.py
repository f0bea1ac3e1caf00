import pytest

from backend import Chat, Settings
from backend.generation.repetition.guard import RepetitionGuard
from backend.generation.repetition.highlights import repeated_spans
from backend.generation.vocabulary import Vocabulary
from tests.support.repetition import SENTENCE, penalties
from tests.support.scripted import answer
from tests.support.tokenizers import byte_tokenizer


def test_the_penalty_grows_with_the_run_up_to_a_cap_in_any_letter_case():
    met = penalties(f"So {SENTENCE}", [f"Look, The Old {SENTENCE[8:]}"])
    assert met == [0, 0, 0, 0.9, 6, 6, 7.8, 13, 13, 13, 13]


@pytest.mark.parametrize(
    "text",
    [
        "https://example.com/docs/getting-started?page=intro",
        "```python\nfor item in items:\n    print(item and other)\n```",
        "`git commit and push it now`",
        "3.14159265 2718 2818 1,000,000",
        "| --- | --- | --- |\n| 1 | 2 | 3 |",
        "antidisestablishmentarianism",
        "Sir Reginald Fluffington of the North",
        "QX7-44B-ZK902 on 14 March 2031 at 9:45",
    ],
)
def test_what_must_be_copied_is_spared(text):
    gap = "\n" if "\n" in text else " "
    assert not any(penalties(f"So{gap}{text}", [f"See{gap}{text}"]))


def test_the_users_words_are_spared():
    assert not any(penalties(f"So {SENTENCE}", [f"Yes, {SENTENCE}"], [f"Say: {SENTENCE}"]))


@pytest.mark.parametrize(
    ("request_text", "is_spared"),
    [
        ("Say that again, please.", True),
        ("Fix the last word.", True),
        ("Tell me more.", False),
        ("I failed again.", False),
        ("Don't repeat yourself.", False),
        ("Say it again in different words.", False),
    ],
)
def test_what_the_user_asks_to_hear_again_is_spared(request_text, is_spared):
    assert any(penalties(SENTENCE, [SENTENCE], [request_text])) != is_spared


def test_a_lone_quotation_may_answer_a_question_but_dialogue_may_not():
    cited = f'He said "{SENTENCE}"'
    assert not any(penalties(cited, [cited], ["What was it?"])[2:])
    assert not any(penalties(f"It was {SENTENCE}", [cited], ["What was it?"]))
    assert any(penalties(f"It was {SENTENCE}", [f'{cited} and "no"'], ["What then?"]))


def test_the_answer_may_say_what_the_reasoning_found():
    guard = RepetitionGuard(thinker := Vocabulary(byte_tokenizer()), [], [])
    for token in thinker.encode("a b c d e</think>a b c "):
        guard.accept(token)
    assert not guard.penalty().amounts
    for token in thinker.encode("d e a b c "):
        guard.accept(token)
    assert guard.penalty().amounts


def test_strengths_and_scripts_without_spaces():
    last = [penalties(SENTENCE, [SENTENCE], strength=s)[-1] for s in ("gentle", "normal", "strong")]
    assert last == [6.5, 13, 20.8]
    assert any(penalties("人生的大中一个人", ["人生的大中一个人"])[2:])


def test_repeated_phrases_are_found_in_any_case_and_within_the_reply():
    text = "So THE old dog, sits by me. We go on and we go on and stop"
    assert [text[a:b] for a, b in repeated_spans(text, [SENTENCE])] == [
        "THE old dog, sits by",
        "we go on and",
    ]


def test_prose_after_code_is_penalised_again():
    assert penalties(f"```\nx = 1\n```\nSo {SENTENCE}", [SENTENCE])[-1] == 13


@pytest.mark.parametrize(
    "text", ["\n" * 1 + "-\n" * 40, "```\n" + "x = x + 1\n" * 12, "ha" * 100, f"{SENTENCE} " * 6]
)
def test_exemptions_lapse_in_a_loop(text):
    assert 14 in penalties(text.rstrip(), user=[text])[-8:]


def test_a_real_model_stops_giving_the_same_reply(smol):
    def shared_runs(reduce_repetition):
        chat = Chat(settings=Settings(temperature=0, max_tokens=40, reduce_repetition=reduce_repetition))
        texts = [answer(smol, "Tell me about cats.", chat).text.split() for _ in range(2)]
        first, second = ({tuple(words[n : n + 4]) for n in range(len(words) - 3)} for words in texts)
        return len(first & second) / len(second)

    assert shared_runs(True) < shared_runs(False) / 3
