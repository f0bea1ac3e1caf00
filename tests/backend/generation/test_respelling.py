from hypothesis import given
from hypothesis import strategies as st

from backend import Chat, PromptProgress, Settings
from backend.generation.respelling import spelled_as_cached
from backend.generation.vocabulary import Vocabulary
from tests.support.tokenizers import sentencepiece_tokenizer

PIECES = st.lists(st.sampled_from(["wal", "rus", " the", " ", "\n", "\n\n", "é", "🦊", "東", "ing", "12"]))


@given(PIECES, PIECES)
def test_the_text_never_changes(smol, written, other):
    vocabulary = smol._vocabulary
    cached = [token for piece in ["A:", *written] for token in vocabulary.encode(piece)]
    text = "".join(["A:", *other])
    assert vocabulary.decode(spelled_as_cached(vocabulary.encode(text), cached, vocabulary, 9999)) == text


def test_other_spellings_are_kept_but_not_past_the_limit_or_for_a_special_token():
    vocabulary = Vocabulary(sentencepiece_tokenizer())
    ids = vocabulary.tokenizer.convert_tokens_to_ids
    prompt, cached = ids(["<s>", "▁red", "▁fox"]), ids(["<s>", "▁", "<0x72>", "<0x65>", "<0x64>"])
    assert spelled_as_cached(prompt, cached, vocabulary, 6) == [*cached, prompt[-1]]
    assert spelled_as_cached(prompt, cached, vocabulary, 5) == prompt
    typed = ids(["▁red", *(f"<0x{byte:02X}>" for byte in b"</s>")])
    assert spelled_as_cached(typed, ids(["▁red", "</s>"]), vocabulary, 99) == typed


def test_a_reply_in_unusual_tokens_is_not_read_again(smol):
    chat, vocabulary = Chat(settings=Settings(max_tokens=1, temperature=0)), smol._vocabulary
    list(smol.reply(chat, "Hi"))
    chat.messages[-1].text = "Walrus" + " and more" * 30
    smol._engine.crop(chat.messages[-1].ending.prompt_tokens)
    smol._engine.extend(
        [token for part in [*"Walrus", " and more" * 30] for token in vocabulary.encode(part)]
    )
    assert max(e.total for e in smol.reply(chat, "And?") if isinstance(e, PromptProgress)) < 16
