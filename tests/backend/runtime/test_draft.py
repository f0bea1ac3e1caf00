"""Real engines with a draft model write what they write without, and a wrong draft model is refused."""

import itertools
import shutil
from dataclasses import replace

import numpy as np
import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from backend import CaesuraError, Chat, FinishReason, Settings, Text, load_model
from backend.catalog.drafts import are_alike, draft_to_download, drafts_for, spellings_on_disk
from backend.configuration.models_file import changing_library
from backend.engines.protocol import Mark
from backend.errors import out_of_memory_in_reply
from backend.generation.speculation import draft_model, speculator
from backend.generation.speculation.draft_model import DraftModel
from backend.loading.info import LoadOptions
from backend.loading.load import load_local
from backend.progress import Reporter
from backend.runtime.entry import use_draft
from backend.runtime.local_model import LocalModel
from backend.weights.budget import room_for_weights
from tests.support.drafts import save_pair
from tests.support.families import FAMILIES
from tests.support.gguf_files import save_as_gguf
from tests.support.models import SMOL, save_tiny_model
from tests.support.scripted import answer
from tests.support.tokenizers import byte_tokenizer, sentencepiece_tokenizer

CASES = {"dense": ("llama", {}), "DeltaNet": FAMILIES["qwen3.5"], "sliding": FAMILIES["gemma3"]}
SETTINGS = [
    Settings(temperature=0),
    Settings(temperature=0.8, seed=1, stops=["a", "7"]),
    Settings(temperature=1, top_k=0, seed=2, reduce_repetition=True, repetition_penalty=1.3),
    Settings(temperature=0.5, seed=3, frequency_penalty=0.5, context_length=160),
]
ACTIONS = st.sampled_from(["send", "retry", "continue", "cancel", "edit"])


@pytest.fixture(autouse=True)
def guessing_is_free(monkeypatch):
    """Each step of the model takes a second and the draft's none, so it guesses alike on any computer."""
    monkeypatch.setattr(speculator, "perf_counter", itertools.count().__next__)
    monkeypatch.setattr(draft_model, "perf_counter", lambda: 0)


@pytest.fixture(scope="module", params=CASES)
def triplets(request, tmp_path_factory):
    """One model three times: to be helped, to be its draft, and to write alone.

    It is in int8, whose rounded activations would magnify any difference between a short step and a long one.
    """
    kind, changes = CASES[request.param]
    sizes = {"max_position_embeddings": 8192, "vocab_size": len(byte_tokenizer())}
    folder = save_tiny_model(tmp_path_factory.mktemp("draft"), kind, **sizes, **changes)
    return [load_local(str(folder), LoadOptions("cpu", int8=True), Reporter()) for _ in range(3)]


class SometimesWrong:
    """An engine whose every fourth step favours the tokens that it should not."""

    def __init__(self, engine):
        self._engine = engine
        self._steps = itertools.count()

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def extend(self, tokens):
        logits = self._engine.extend(tokens)
        return np.roll(logits, 1) if next(self._steps) % 4 == 3 else logits


def with_and_without(triplets):
    for parts in triplets:
        parts.engine.rewind(Mark(0))
    helped = LocalModel(triplets[0])
    helped.scheduler.draft = DraftModel(
        "small",
        SometimesWrong(triplets[1].engine),
        context_length=200,  # so that longer chats get an excerpt
        share=0,
        end_tokens=helped.info.end_tokens,
    )
    return helped, LocalModel(triplets[2], speculate=False)


def converse(model, chat_settings, actions):
    """Gives all that can be seen of each reply."""
    chats = [Chat(settings=replace(chat_settings, max_tokens=24)) for _ in range(2)]
    seen = []
    for number, action in [(0, "send"), (1, "send"), *actions]:
        chat = chats[number]
        if action == "edit":
            chat.rewind(chat.messages[-2])
        if action == "continue":
            reply = model.resume(chat)
        else:
            reply = model.reply(chat, None if action == "retry" else f"Message {len(seen)}")
        for event in reply:
            if action == "cancel" and isinstance(event, Text) and len(reply.message.text) > 5:
                reply.cancel()
        ending = reply.message.ending
        assert ending.error is None
        seen.append((reply.message.text, ending.reason, ending.reply_tokens))
    return seen


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(SETTINGS), st.lists(st.tuples(st.integers(0, 1), ACTIONS), min_size=3, max_size=5))
def test_whatever_is_done_the_replies_are_the_same(triplets, chat_settings, actions):
    helped, alone = with_and_without(triplets)
    assert converse(helped, chat_settings, actions) == converse(alone, chat_settings, actions)
    assert not helped.draft_failure


def test_the_model_takes_far_fewer_steps(triplets, monkeypatch):
    helped, _ = with_and_without(triplets)
    engine = triplets[0].engine
    steps = []
    run_step = engine._run_step
    monkeypatch.setattr(engine, "_run_step", lambda *step, **more: steps.append(1) or run_step(*step, **more))
    replies = [answer(helped, temperature=0.8, seed=seed, max_tokens=40) for seed in range(6)]
    assert len(steps) < 0.7 * sum(reply.ending.reply_tokens for reply in replies)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return save_pair(tmp_path_factory.mktemp("pair"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(RuntimeError("Boom"), "it failed (Boom)"), (MemoryError(), "memory ran out"), (np.nan, "not valid")],
)
def test_a_draft_that_fails_loses_no_reply(pair, fault, cause, caplog):
    model = load_model(pair.large, draft=pair.small)
    expected = answer(load_model(pair.large), temperature=0, max_tokens=20).text
    engine = model.scheduler.draft.engine
    extend = engine.extend
    steps = itertools.count()

    def fail_at_the_third(tokens):
        if next(steps) < 2:
            return extend(tokens)
        if isinstance(fault, Exception):
            raise fault
        return extend(tokens) * fault

    engine.extend = fail_at_the_third
    assert [answer(model, temperature=0, max_tokens=20).text for _ in range(2)] == [expected] * 2
    assert cause in model.draft_failure
    assert caplog.messages == [model.draft_failure]


def test_the_draft_gives_its_memory_to_a_reply_that_runs_out(pair, monkeypatch):
    model = load_model(pair.large, draft=pair.small)
    expected = answer(model, temperature=0, max_tokens=20).text
    engine = model.scheduler.engine
    check = engine.extend_scoring_each

    def check_if_there_is_room(tokens):
        if model.scheduler.draft.engine:
            raise out_of_memory_in_reply()
        return check(tokens)

    monkeypatch.setattr(engine, "extend_scoring_each", check_if_there_is_room)
    message = answer(model, temperature=0, max_tokens=20)
    assert (message.text, message.ending.reason) == (expected, FinishReason.LENGTH)
    assert "memory ran out" in model.draft_failure


def refusal(name, draft):
    with pytest.raises(CaesuraError) as refused:
        load_model(name, draft=draft)
    return str(refused.value)


def test_what_cannot_be_a_draft_gets_one_sentence(pair, tmp_path, server):
    assert "is on a server" in refusal(pair.large, server.name)
    assert "is on a server" in refusal(server.name, pair.small)
    assert "no file or folder at" in refusal(pair.large, tmp_path / "nothing")
    assert "is no smaller than" in refusal(pair.small, pair.large)

    general = save_tiny_model(tmp_path / "general", "gpt2", hidden_size=24, num_hidden_layers=1)
    assert "only on the general engine" in refusal(pair.large, general)


def test_a_draft_that_the_hub_lacks_is_named(pair, hub):
    assert "nobody/nothing" in refusal(pair.large, "nobody/nothing")


def test_another_vocabulary_is_refused_before_any_weights_are_read(pair, tmp_path):
    other = shutil.copytree(pair.small, tmp_path / "other")
    sentencepiece_tokenizer().save_pretrained(other)
    reports = []
    with pytest.raises(CaesuraError, match="has another vocabulary"):
        load_model(pair.large, draft=other, on_progress=reports.append)
    assert reports == []
    with pytest.raises(CaesuraError, match="has another vocabulary"):
        use_draft(load_model(pair.large), str(other), Reporter())


def test_a_draft_that_fits_only_without_the_model_is_refused(pair, monkeypatch):
    needed = load_model(pair.large).info.weight_bytes
    available = next(size for size in itertools.count(needed, 1000) if room_for_weights(size) > needed)
    memory = psutil.virtual_memory()._replace(available=available)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert "does not fit in memory beside" in refusal(pair.large, pair.small)


def test_an_engine_that_cannot_check_guesses_leaves_it_unloaded(pair, tmp_path):
    model = load_model(save_tiny_model(tmp_path, "gpt2"), int8=False, draft=pair.small)
    assert "is not used as a draft" in model.info.notes[-1]
    assert model.scheduler.draft is None


def test_only_much_smaller_models_with_the_vocabulary_are_suggested(pair, tmp_path):
    other = shutil.copytree(pair.small, tmp_path / "other")
    sentencepiece_tokenizer().save_pretrained(other)
    with changing_library() as library:
        library.folders = [str(pair.large.parent), str(tmp_path)]
    size = load_model(pair.large).info.active_weight_bytes
    assert [listing.name for listing in drafts_for(str(pair.large), size)] == [str(pair.small)]


def test_a_file_of_under_4_bits_is_suggested_last(pair, tmp_path):
    small = save_tiny_model(tmp_path / "source", hidden_size=64, intermediate_size=96, num_attention_heads=4)
    files = tmp_path / "files"
    files.mkdir()
    save_as_gguf(small, files / "m-Q2_K.gguf", "Q4_0")  # only its name counts
    save_as_gguf(small, files / "m-Q8_0.gguf", "Q8_0")
    with changing_library() as library:
        library.folders = [str(files)]
    assert [listing.label for listing in drafts_for(str(pair.large), 10**8)] == ["m-Q8_0", "m-Q2_K"]


@pytest.mark.parametrize(
    ("name", "gigabytes", "draft"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", 1.7, "SmolLM2-135M-Instruct"),
        ("/models/smollm2-1.7b-instruct-q4_k_m.gguf", 1, "SmolLM2-135M-Instruct"),
        ("HuggingFaceTB/SmolLM2-360M-Instruct", 0.37, None),
        ("Qwen/Qwen3-8B", 8, "Qwen3-0.6B"),
        ("Qwen/Qwen3.5-9B", 9, None),  # it has another vocabulary
    ],
)
def test_the_draft_that_is_offered_for_download(hub, name, gigabytes, draft):
    offered = draft_to_download(name, round(gigabytes * 10**9))
    assert (offered and offered.label) == draft


def test_a_gguf_file_has_the_vocabulary_of_its_source(smol_gguf, pair):
    assert are_alike(spellings_on_disk(str(smol_gguf)), spellings_on_disk(SMOL))
    assert not are_alike(spellings_on_disk(str(smol_gguf)), spellings_on_disk(str(pair.small)))
