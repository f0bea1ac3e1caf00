import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import Chat, Settings
from backend.generation.repetition.reader import TextReader
from backend.generation.repetition.spelling import spellings_of
from backend.generation.vocabulary import Vocabulary
from tests.support.repetition import penalties, smol_vocabulary
from tests.support.scripted import answer
from tests.support.tokenizers import byte_tokenizer, sentencepiece_tokenizer

BYTES = Vocabulary(byte_tokenizer())
SENTENCEPIECE = Vocabulary(sentencepiece_tokenizer())
CHINESE = "别担心，明天的天气会比今天暖和很多。"
KOREAN = "걱정 마세요, 내일은 오늘보다 훨씬 더 따뜻할 거예요."
RUSSIAN = "не бойся, завтра будет намного теплее, чем сегодня."
THAI = "ไม่ต้องกังวลพรุ่งนี้อากาศจะอุ่นกว่าวันนี้มาก"
OTHERS = [
    "しんぱいしないで、あしたはきょうよりずっとあたたかいですよ。",
    "चिंता मत करो, कल आज से बहुत ज़्यादा गर्मी होगी।",
    "ნუ ღელავ, ხვალ დღევანდელზე ბევრად უფრო თბილა.",
]


@pytest.fixture(params=["bytes", "sentencepiece", "smol"])
def vocabulary(request):
    return {"bytes": BYTES, "sentencepiece": SENTENCEPIECE}.get(request.param) or smol_vocabulary()


def lowered_bytes(text, earlier):
    """The places in the UTF-8 of `text` where a byte meets a penalty."""
    return [place for place, amount in enumerate(penalties(text, [earlier], vocabulary=BYTES)) if amount]


@pytest.mark.parametrize("text", [CHINESE, KOREAN, RUSSIAN, THAI, *OTHERS])
def test_a_repeat_is_steered_in_any_script(vocabulary, text):
    assert max(penalties(text, [text], vocabulary=vocabulary)) >= 7.8
    assert max(penalties(f"{text} {text}", vocabulary=vocabulary)) >= 7.8
    assert not any(penalties(text, vocabulary=vocabulary))
    assert not any(penalties(text, [text], [text], vocabulary=vocabulary))


@pytest.mark.parametrize("text", [CHINESE, KOREAN])
def test_chinese_and_korean_are_steered_before_a_character_begins(text):
    places = lowered_bytes(text, text)
    assert places
    assert all(text.encode()[place] >= 0xE4 for place in places)


def test_an_alphabet_is_steered_at_the_end_of_a_words_first_letter_in_any_case():
    places = lowered_bytes(RUSSIAN.upper(), RUSSIAN)
    written = [RUSSIAN.encode()[: place + 1].decode().split()[-1] for place in places]
    assert written == ["б", "з", "б", "н", "т", "ч", "с"]


def test_thai_is_steered_only_every_few_letters_and_never_at_a_mark():
    letters = [place // 3 for place in lowered_bytes(THAI, THAI)]
    assert letters
    assert all(THAI[letter].isalpha() for letter in letters)
    assert all(letter + 1 not in letters for letter in letters)


def test_other_characters_with_the_same_first_bytes_are_no_repeat():
    earlier = "".join(map(chr, range(0x4E00, 0x4E20)))
    text = "".join(map(chr, range(0x4E20, 0x4E40)))
    assert not any(penalties(text, [earlier], vocabulary=BYTES))


@pytest.mark.parametrize("character", ["哈", "🦊"])
def test_a_loop_of_split_characters_is_broken(character):
    assert 14 in penalties(character * 40, user=[character * 40], vocabulary=BYTES)


@given(st.text(st.characters(min_codepoint=0x21, exclude_categories=["Cs", "Cn"], exclude_characters="▁")))
def test_the_pieces_add_up_to_the_text(text):
    for vocabulary in (BYTES, SENTENCEPIECE):
        reader = TextReader()
        tokens = vocabulary.encode_following(vocabulary.as_text(text))
        steps = [reader.read(spellings_of(vocabulary).bytes_of(token)) for token in tokens]
        assert "".join(step.piece.text for step in steps) == text


def test_a_real_model_gives_another_reply_in_whole_characters(smol):
    def third_reply(reduce_repetition):
        chat = Chat(settings=Settings(temperature=0, max_tokens=60, reduce_repetition=reduce_repetition))
        for _ in range(2):
            chat.add("user", "好冷。")
            chat.add("assistant", CHINESE)
        return answer(smol, "好冷。", chat).text

    assert CHINESE in third_reply(False)
    steered = third_reply(True)
    assert steered
    assert CHINESE[:10] not in steered
    assert "\ufffd" not in steered
