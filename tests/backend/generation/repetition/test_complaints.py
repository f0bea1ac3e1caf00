import pytest

from tests.support.repetition import SENTENCE, penalties

REPLY = f"Well, {SENTENCE}."


def is_steered(replies, user):
    return penalties(f"So {SENTENCE}", replies, user)[-1] > 0


@pytest.mark.parametrize(
    "complaint",
    [
        'Stop saying "X".',
        "Please don't say X again.",
        "Never use the phrase 'X'.",
        "Don't end with “X”.",
        'Why do you repeat "X"?',
        'You keep saying "X". What is wrong with you?',
        '"X." You have already said this.',
        'You said "X" three times.',
        "> X\n\nI am tired of hearing that.",
        "X\nThat is getting repetitive.",
        'No more "X", please.',
        'Deja de decir "X".',
        "Arrête de dire « X ».",
        "Du wiederholst dich: „X“",
        'Smettila di dire "X".',
        'Pare de dizer "X".',
        "Не повторяй «X».",
        "不要重复“X”。",
        "「X」と言わないで。",
        '다시는 "X"라고 말하지 마.',
    ],
)
def test_a_complaint_does_not_spare_what_it_quotes(complaint):
    complaint = complaint.replace("X", SENTENCE)
    assert is_steered([REPLY], ["Hi", complaint])
    assert is_steered([REPLY, "Sorry."], ["Hi", complaint, "Go on."])


@pytest.mark.parametrize("echo", ['Niet weer "X"', '"X" 🙄', "Taas X"])
def test_echoing_a_habit_spares_nothing_in_any_language(echo):
    assert is_steered([REPLY, REPLY], ["Hi", "Hi", echo.replace("X", SENTENCE)])


@pytest.mark.parametrize(
    "message",
    [
        'What do you mean by "X"?',
        'Put "X" on the card.',
        "Copy this and don't add anything: X",
        'Translate "never say that X".',
        'Say it again, but don\'t say "well".',
        "Don't say anything else, just repeat it.",
    ],
)
def test_quoting_for_another_purpose_still_spares(message):
    assert not is_steered([REPLY, REPLY], ["Hi", "Hi", message.replace("X", SENTENCE)])


def test_the_latest_word_of_the_user_counts():
    complaint = f'Stop saying "{SENTENCE}".'
    assert not is_steered([REPLY, REPLY], [SENTENCE, "Hi", "Go on."])
    assert is_steered([REPLY, REPLY], [SENTENCE, "Hi", complaint])
    assert not is_steered([REPLY, "Sorry."], ["Hi", complaint, f'After all, use "{SENTENCE}".'])


def test_a_complaint_leaves_the_users_other_words_spared():
    assert not is_steered([REPLY], [f"My motto: {SENTENCE}.", 'Stop saying "well". What is my motto?'])


@pytest.mark.parametrize(
    ("system_prompt", "is_forbidden"),
    [
        ('Be kind. Never say "X".', True),
        ("Avoid these phrases:\n- to be fair\n- X", True),
        ('You always say "X".', False),
        ('Never say "sorry". End with "X".', False),
        ('Do not say "hello", say "X".', False),
    ],
)
def test_a_system_prompt_spares_what_it_asks_for_and_not_what_it_forbids(system_prompt, is_forbidden):
    assert is_steered([REPLY], [system_prompt.replace("X", SENTENCE), "Hi", "Go on."]) == is_forbidden
