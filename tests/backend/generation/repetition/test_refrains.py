import pytest

from tests.support.repetition import penalties_after

FIRST_VERSE = "The morning mist is on the hill\nThe heron waits and all is still"
SECOND_VERSE = "A mill wheel turns while children play\nAnd summer slowly slips away"
CHORUS = "Carry me down to the open sea\nWhere all the water runs wild and free"
UNLABELLED = f"{FIRST_VERSE}\n\n{CHORUS}\n\n{SECOND_VERSE}\n\n"
LABELLED = f"Verse 1:\n{FIRST_VERSE}\n\nChorus:\n{CHORUS}\n\nVerse 2:\n{SECOND_VERSE}\n\n"


@pytest.mark.parametrize(
    "label",
    ["Chorus:\n", "[Chorus]\n", "**Refrain**\n\n", "(Chorus)\n", "### Chorus 1\n", "Припев:\n", "【副歌】\n"],
)
def test_a_labelled_chorus_comes_back_unasked_but_a_verse_does_not(label):
    song = f"{FIRST_VERSE}\n\n{label}{CHORUS}\n\n{SECOND_VERSE}\n\n"
    assert not any(penalties_after(song, label + CHORUS))
    assert not any(penalties_after(song, CHORUS))
    assert 13 in penalties_after(song, SECOND_VERSE, user=["Write a song with a chorus."])


def test_the_next_label_ends_a_chorus_without_a_blank_line():
    song = f"[Chorus]\n{CHORUS}\n[Verse]\n{FIRST_VERSE}\n"
    assert 13 in penalties_after(song, FIRST_VERSE)


@pytest.mark.parametrize(
    ("request_text", "is_spared"),
    [
        ("Write a song with a chorus.", True),
        ("A ballad with a refrain, please.", True),
        ("Write a villanelle.", True),
        ("End every stanza with the same two lines.", True),
        ("A poem with a recurring line.", True),
        ("Escribe una canción con estribillo.", True),
        ("Напиши песню с припевом.", True),
        ("写一首有副歌的歌。", True),
        ("Write a poem.", False),
        ("Write a song without a chorus.", False),
        ("Write a poem, and refrain from rhyming.", False),
        ("Stop repeating the chorus.", False),
    ],
)
def test_a_refrain_without_a_label_comes_back_if_it_was_asked_for(request_text, is_spared):
    assert any(penalties_after(UNLABELLED, CHORUS, user=[request_text])) != is_spared


@pytest.mark.parametrize("song", [LABELLED, UNLABELLED + CHORUS])
@pytest.mark.parametrize(
    ("request_text", "is_spared"),
    [
        ("Go on.", True),
        ("Another verse, then the chorus.", True),
        ("Give it a different chorus.", False),
        ("Now a song about trains, with a chorus.", False),
        ("You keep repeating the chorus.", False),
    ],
)
def test_a_later_reply_may_bring_back_the_chorus_but_no_verse(song, request_text, is_spared):
    user = ["Write a song with a chorus.", request_text]
    third_verse = "Some evening bells ring out below\n\n"
    assert any(penalties_after(third_verse, CHORUS, [song], user)) != is_spared
    assert 13 in penalties_after(third_verse, SECOND_VERSE, [song], user)


def test_a_chorus_that_was_written_alone_may_go_into_the_song():
    user = ["Two lines about a river.", "Make that the chorus, and add verses."]
    assert not any(penalties_after(f"{FIRST_VERSE}\n\n", CHORUS, [CHORUS], user))


def test_a_line_that_came_twice_unasked_is_no_refrain():
    assert 13 in penalties_after("So ", CHORUS, [UNLABELLED + CHORUS], ["Write a poem.", "Go on."])
