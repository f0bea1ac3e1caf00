import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend import Chat, PromptProgress, Settings
from backend.generation.respelling import spelled_as_cached
from backend.generation.vocabulary import Vocabulary
from tests.support.tokenizers import sentencepiece_tokenizer

PIECES = st.lists(st.sampled_from(["wal", "rus", " the", " ", "\n", "\n\n", "é", "🦊", "東", "ing", "12"]))


@given(PIECES, PIECES)
def test_the_text_never_changes(smol, written, other):
    vocabulary = smol.vocabulary
    cached = [token for piece in ["A:", *written] for token in vocabulary.encode(piece)]
    text = "".join(["A:", *other])
    assert vocabulary.decode(spelled_as_cached(vocabulary.encode(text), cached, vocabulary)) == text


def test_other_spellings_are_kept_but_not_for_a_special_token():
    vocabulary = Vocabulary(sentencepiece_tokenizer())
    ids = vocabulary.tokenizer.convert_tokens_to_ids
    prompt, cached = ids(["<s>", "▁red", "▁fox"]), ids(["<s>", "▁", "<0x72>", "<0x65>", "<0x64>"])
    assert spelled_as_cached(prompt, cached, vocabulary) == [*cached, prompt[-1]]
    typed = ids(["▁red", *(f"<0x{byte:02X}>" for byte in b"</s>")])
    assert spelled_as_cached(typed, ids(["▁red", "</s>"]), vocabulary) == typed


def after_unusual_tokens(smol, **settings):
    chat, vocabulary = Chat(settings=Settings(max_tokens=1, **settings)), smol.vocabulary
    list(smol.reply(chat, "Hi"))
    chat.messages[-1].text = "Walrus" + " and more" * 30
    smol._engine.rewind(smol._engine.nearest_mark(chat.messages[-1].ending.prompt_tokens))
    parts = [*"Walrus", " and more" * 30]
    smol._engine.extend([token for part in parts for token in vocabulary.encode(part)])
    return chat


@pytest.mark.parametrize(
    ("settings", "is_read_again"), [({}, False), ({"seed": 0}, True), ({"temperature": 0}, True)]
)
def test_such_a_reply_is_read_again_only_for_a_repeatable_one(smol, settings, is_read_again):
    reply = smol.reply(after_unusual_tokens(smol, **settings), "And?")
    assert (max(event.total for event in reply if isinstance(event, PromptProgress)) > 16) == is_read_again


def test_the_extra_tokens_count_towards_a_full_context(smol):
    chat = after_unusual_tokens(smol)
    chat.settings = Settings(temperature=1, top_k=1, context_length=160)
    *_, ending = smol.reply(chat, "Write a very long story.")
    assert ending.reason == "context_full" and len(smol._engine.tokens) < 160
    assert ending.prompt_tokens + ending.reply_tokens < 160
    reply = smol.resume(chat)
    assert next(reply).dropped_messages == 2
    reply.close()
