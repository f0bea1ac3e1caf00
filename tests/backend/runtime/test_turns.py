"""What real engines that cannot crop their cache read again, from one reply to the next.

The models have random weights, so each token that they draw is replaced with the next of a script.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from backend import Chat, PromptProgress, Settings, Text
from backend.engines.protocol import Mark
from backend.generation import decoders
from backend.generation.sampling import Sampler
from backend.loading.info import LoadOptions
from backend.loading.load import load_local
from backend.progress import Reporter
from backend.runtime.local_model import LocalModel
from tests.support.families import FAMILIES
from tests.support.models import SMOL, save_tiny_model
from tests.support.tokenizers import CHATML, byte_tokenizer

# It trims each message, and opens a thought that it leaves out of later prompts.
REWRITING = CHATML.replace("m.content", "m.content | trim").replace(
    "assistant\n{% endif", "assistant\n<think>\n{% endif"
)
HEADER = "<|im_end|>\n<|im_start|>user\n"
QUESTION = "Tell me all about the walrus, from its tusks to its tail."
ANSWER = "It is large.\nIt lives on ice.\nIt eats clams.\nIt sleeps."
LONG = "walrus\n" * 90 + "end"  # it takes a sliding layer past its window and its slack
CASES = {"DeltaNet": "qwen3.5", "convolution": "lfm2", "sliding": "gemma3"}


class Read(NamedTuple):
    tokens: int
    steps: int


class Talk:
    """Runs replies, and checks the logits of each against those of an engine that starts cold."""

    def __init__(self, parts, cold_engine, patch, template=CHATML, speculate=False):
        self.engine = parts.engine
        self.engine.rewind(Mark(0))
        parts.vocabulary.tokenizer.chat_template = template
        self.model = LocalModel(parts, speculate)
        self.footer = "<|im_end|>\n<|im_start|>assistant\n" + ("<think>\n" if template == REWRITING else "")
        self._vocabulary = parts.vocabulary
        self._cold_engine = cold_engine
        self._script = deque()
        self._logits = []
        patch.setattr(Sampler, "__call__", lambda _sampler, logits: self._draw(logits))
        patch.setattr(decoders, "apply_penalty", lambda _logits, _penalty: None)

    def size(self, *texts):
        return len(self._vocabulary.encode("".join(texts)))

    def begun(self, script=ANSWER, text=QUESTION, **settings):
        chat = Chat(settings=Settings(temperature=1, context_length=8192, **settings))
        self.reply(chat, text, script)
        return chat

    def reply(self, chat, text=None, script=ANSWER, cancel_at=None):
        read = self._run(self.model.reply(chat, text), script, cancel_at)
        ending = chat.messages[-1].ending
        assert ending.prompt_tokens - ending.cached_tokens == read.tokens
        return read

    def resume(self, chat, script=" More."):
        return self._run(self.model.resume(chat), script)

    def type(self, chat, draft):
        """Gives the number of tokens that were read ahead."""
        chat.draft = draft
        lengths = [len(self.engine.tokens) for _ in self.model.read_ahead(chat)]
        return len(self.engine.tokens) - lengths[0] if lengths else 0

    def _draw(self, logits):
        self._logits.append(logits.copy())
        return self._script.popleft() if self._script else self._vocabulary.tokenizer.eos_token_id

    def _run(self, reply, script, cancel_at=None):
        pieces = [script] if isinstance(script, str) else script
        written = [token for piece in pieces for token in self._vocabulary.encode(piece)]
        self._script = deque(written)
        self._logits = []
        progress = []
        for event in reply:
            if isinstance(event, PromptProgress):
                progress.append(event)
                prompt = list(self.engine.tokens)
            if isinstance(event, Text) and cancel_at and cancel_at in reply.message.text:
                reply.cancel()
        assert reply.message.ending.error is None

        for drawn in {0, len(self._logits) - 1}:
            self._cold_engine.rewind(Mark(0))
            expected = self._cold_engine.extend(prompt + written[:drawn])
            np.testing.assert_allclose(self._logits[drawn], expected, atol=0.002 * expected.std())
        return Read(progress[0].total, steps=len(progress) - 1)


def load_twice(folder, case, fast=True, tokenizer=None):
    kind, changes = FAMILIES[case]
    tokenizer = tokenizer or byte_tokenizer()
    sizes = {"max_position_embeddings": 8192, "vocab_size": len(tokenizer)}
    save_tiny_model(folder, kind, eos_token_id=tokenizer.eos_token_id, **sizes, **changes)
    tokenizer.save_pretrained(folder)
    parts, cold = (load_local(str(folder), LoadOptions("cpu", False, fast), Reporter()) for _ in range(2))
    assert parts.engine.name == ("cpu" if fast else "reference")
    assert not parts.engine.can_crop
    return parts, cold.engine


@pytest.fixture(scope="module", params=CASES)
def loaded(request, tmp_path_factory):
    return load_twice(tmp_path_factory.mktemp("turns"), CASES[request.param])


@pytest.fixture
def talk(loaded, monkeypatch):
    return Talk(*loaded, monkeypatch)


@pytest.fixture
def rewriting(loaded, monkeypatch):
    return Talk(*loaded, monkeypatch, REWRITING)


def test_a_new_turn_reads_only_itself_and_in_one_step(talk):
    chat = talk.begun(LONG)
    assert chat.messages[-1].ending.cached_tokens == 0
    for question in ("And?", "Why?") * 6:
        assert talk.reply(chat, question) == Read(talk.size(HEADER, question, talk.footer), steps=1)


def test_a_turn_after_reasoning_reads_from_the_last_answer_on_and_in_one_step(rewriting):
    chat = rewriting.begun(f"{LONG}</think>Yes.")
    expected = Read(rewriting.size("Yes.", HEADER, "And?", rewriting.footer), steps=1)
    for _ in range(4):
        assert rewriting.reply(chat, "And?", "Hm.</think>Yes.") == expected


def test_a_turn_after_a_reply_that_never_left_its_thought_reads_only_the_new_message(rewriting):
    for is_typed in (False, True):
        chat = rewriting.begun("Hm.</think>Yes.")
        if is_typed:
            rewriting.type(chat, QUESTION)
        rewriting.reply(chat, QUESTION, LONG)
        assert rewriting.reply(chat, "Well?").tokens == rewriting.size("\n\nWell?", rewriting.footer)


def test_retry_reads_one_token(rewriting):
    chat = rewriting.begun(LONG)
    assert [rewriting.reply(chat, script=LONG).tokens for _ in range(2)] == [1, 1]


def test_an_edit_reads_from_the_message_on(talk):
    chat = talk.begun()
    for _ in range(5):
        talk.reply(chat, "And?")
    talk.reply(chat, "Why?", LONG)
    for edited in ("How?", "Say."):
        chat.rewind(chat.messages[-2])
        assert talk.reply(chat, edited, LONG).tokens == talk.size(edited, talk.footer)


def test_an_edit_at_the_end_of_a_long_message_does_not_read_its_start_again(talk):
    chat = talk.begun(LONG, text=f"{LONG} What is it?")
    chat.rewind(chat.messages[-2])
    assert talk.reply(chat, f"{LONG} Where is it?").tokens < 150


@pytest.mark.parametrize(
    "ending", [{"max_tokens": 20}, {"stops": ["eats"]}, {}], ids=["length", "keyword", "cancel"]
)
def test_continue_reads_one_token_and_so_does_a_retry_after_many(talk, ending):
    chat = Chat(settings=Settings(temperature=1, **ending))
    talk.reply(chat, QUESTION, cancel_at=None if ending else "ice")
    assert talk.resume(chat, ANSWER).tokens == 1
    assert chat.messages[-1].ending.cached_tokens == chat.messages[-1].ending.prompt_tokens
    for _ in range(12 if ending else 0):
        assert talk.resume(chat, ANSWER).tokens == 1
    assert talk.reply(chat).tokens == 1


def test_a_turn_after_a_cancel_reads_only_the_last_token_again(talk):
    chat = Chat()
    talk.reply(chat, QUESTION, cancel_at="ice")
    assert talk.reply(chat, "And?").tokens == talk.size("e", HEADER, "And?", talk.footer)


def test_a_turn_after_a_keyword_reads_only_itself(talk):
    chat = talk.begun(f"{LONG} Use it.\n\nUser: no", stops=["User:"])
    assert talk.reply(chat, "And?").tokens == talk.size(HEADER, "And?", talk.footer)


@pytest.mark.parametrize("ending", ["\n\nUser: no", " \n"])
def test_so_it_does_if_the_template_trims_the_reply(loaded, monkeypatch, ending):
    talk = Talk(*loaded, monkeypatch, CHATML.replace("m.content", "m.content | trim"))
    chat = talk.begun(LONG + ending, stops=["User:"])
    assert talk.reply(chat, "And?").tokens == talk.size(HEADER, "And?", talk.footer)


def test_reading_ahead_follows_the_typing_and_leaves_one_token(rewriting):
    chat = rewriting.begun("Hm.</think>Yes.")
    assert rewriting.type(chat, "A") == rewriting.size("Yes.", HEADER, "A", rewriting.footer) - 1
    for length in range(1, 15):
        assert rewriting.type(chat, "A" + "h" * length) == rewriting.size("h", rewriting.footer) - 1
    assert rewriting.reply(chat, chat.draft, "Hm.</think>No.").tokens == 1
    assert rewriting.reply(chat, "And?").tokens == rewriting.size("No.", HEADER, "And?", rewriting.footer)


def test_a_draft_that_is_not_sent_leaves_the_marks_of_the_last_turn(talk):
    def type_a_little():
        for length in range(1, 15):
            talk.type(chat, "h" * length)

    chat = talk.begun(max_tokens=20)
    for _ in range(4):
        talk.reply(chat, QUESTION)
    type_a_little()
    assert talk.resume(chat, ANSWER).tokens == 1
    type_a_little()
    assert talk.reply(chat).tokens == 1
    type_a_little()
    chat.rewind(chat.messages[-2])
    assert talk.reply(chat, "How?").tokens == talk.size("How?", talk.footer)


def test_a_return_from_other_chats_finds_the_cache_and_its_marks(talk):
    chats = [talk.begun(LONG, system_prompt=name) for name in "ABC"]
    for chat in chats:
        assert talk.reply(chat).tokens == 1
    for chat in chats:
        assert talk.reply(chat, "And?").tokens == talk.size(HEADER, "And?", talk.footer)


def test_a_turn_after_the_inspector_reads_only_the_last_token_again(talk):
    chat = talk.begun(LONG)
    list(talk.model.inspect(chat))
    assert talk.reply(chat, "And?").tokens == talk.size("d", HEADER, "And?", talk.footer)


def test_guesses_change_no_logits_and_leave_the_marks(loaded, monkeypatch):
    talk = Talk(*loaded, monkeypatch, speculate=True)
    steps = []
    check = talk.engine.extend_scoring_each
    monkeypatch.setattr(
        talk.engine, "extend_scoring_each", lambda tokens: steps.append(tokens) or check(tokens)
    )

    edited = (QUESTION + QUESTION.replace("t", "d")) * 4
    chat = talk.begun(edited, max_tokens=len(edited) - 5)
    assert len(steps) < len(edited) / 2
    assert talk.resume(chat).tokens == 1
    assert talk.reply(chat).tokens == 1


TEXTS = st.lists(st.sampled_from(["walrus ", "\n", "User:", "</think>", "é", LONG[:300]]), max_size=4).map(
    "".join
)
ACTIONS = st.sampled_from(["send", "retry", "continue", "edit", "edit the first", "type", "inspect"])


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([CHATML, REWRITING]),
    st.lists(st.tuples(st.integers(0, 1), ACTIONS, TEXTS, TEXTS), min_size=4, max_size=8),
)
def test_whatever_was_done_before_the_logits_are_those_of_a_cold_start(
    loaded, monkeypatch, template, actions
):
    talk = Talk(*loaded, monkeypatch, template, speculate=True)
    chats = [talk.begun(stops=["User:"]), talk.begun(text="Hi", max_tokens=30)]
    for number, action, text, script in actions:
        chat = chats[number]
        if action.startswith("edit"):
            chat.rewind(chat.messages[-2 if action == "edit" else 0])
        match action:
            case "retry":
                talk.reply(chat, script=script)
            case "continue":
                talk.resume(chat, script)
            case "type":
                talk.type(chat, text)
            case "inspect":
                list(talk.model.inspect(chat))
            case _:
                talk.reply(chat, f"So {text}", script)


def test_with_tokens_of_several_letters(tmp_path, monkeypatch):
    talk = Talk(*load_twice(tmp_path, "qwen3.5", tokenizer=AutoTokenizer.from_pretrained(SMOL)), monkeypatch)
    unusual_spelling = ["It is", " l", "arge.\nIt lives on ice and eats clams."]

    chat = talk.begun(unusual_spelling, stops=["iv", "at"])
    assert chat.messages[-1].text == "It is large.\nIt l"
    talk.begun(text="Another chat")
    assert talk.resume(chat, " on ice and eats clams.").tokens == 1
    assert chat.messages[-1].text == "It is large.\nIt lives on ice and e"
    assert talk.reply(chat, "And?").tokens == talk.size(" e", HEADER, "And?", talk.footer)


def test_the_reference_engine_reads_as_little_in_more_steps(tmp_path, monkeypatch):
    talk = Talk(*load_twice(tmp_path, "qwen3.5", fast=False), monkeypatch, REWRITING)
    chat = talk.begun("Hm.</think>Yes.")
    assert talk.reply(chat, "And?", "So.") == Read(talk.size("Yes.", HEADER, "And?", talk.footer), steps=4)
    assert talk.reply(chat, script="So.").tokens == 1
    chat.rewind(chat.messages[-2])
    assert talk.reply(chat, "Why?", "So.").tokens == talk.size("Why?", talk.footer)
