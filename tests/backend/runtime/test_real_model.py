import numpy as np
import pytest
import torch

from backend import Chat, PromptProgress, Settings, load_model
from backend.catalog.finding import find_on_disk
from tests.support.models import SMOL, load_engine, true_logits
from tests.support.scripted import answer

QUESTION = "What is the capital of France?"


def tokens_read(reply):
    return max(event.total for event in reply if isinstance(event, PromptProgress))


def test_a_keyword_stops_it_and_retries_work(smol):
    chat = Chat(settings=Settings(stops=["ARI"], temperature=0))
    for text in (QUESTION, None, None):
        message = answer(smol, text, chat)
        assert (message.text, message.ending.hit.matched) == ("The capital of France is P", "ari")


def test_a_later_turn_reads_only_what_is_new(smol):
    chat = Chat(settings=Settings(temperature=0, max_tokens=10))
    answer(smol, "Remember this: " + "walrus " * 50, chat)
    assert tokens_read(smol.reply(chat, "And?")) < 16
    assert chat.messages[-1].ending.prompt_tokens > 100


def test_a_seed_repeats_a_reply_whatever_came_before(smol):
    def story(seed):
        return answer(smol, "Tell me a story.", seed=seed, temperature=1, max_tokens=12).text

    first = story(1)
    answer(smol, "walrus", max_tokens=3)
    assert story(1) == first != story(2)


def test_cancelling_in_a_long_prompt(smol):
    chat = Chat(settings=Settings(temperature=0, max_tokens=8))
    reply, read = smol.reply(chat, "word " * 3000), 0
    for event in reply:
        if isinstance(event, PromptProgress) and (read := event.done):
            reply.cancel()
    assert (event.reason, event.reply_tokens) == ("cancelled", 0)
    assert read < 300
    assert "Paris" in answer(smol, QUESTION, temperature=0).text


def test_twenty_turns_in_a_small_context(smol):
    chat = Chat(settings=Settings(system_prompt="Be brief.", context_length=128, max_tokens=3))
    endings = [answer(smol, f"Say {number}.", chat).ending for number in range(20)]
    assert all(ending.error is None and ending.prompt_tokens < 128 for ending in endings)
    assert endings[-1].dropped_messages > 20


def test_int8_takes_half_of_bfloat16_and_stays_close_to_float32(smol):
    folder = find_on_disk(SMOL)
    share = smol.info.weight_bytes / (folder / "model.safetensors").stat().st_size
    assert share == pytest.approx((64 + 2) / 128, abs=0.002)  # each 64 weights have a scale of 2 bytes
    tokens = [
        1,
        4093,
        198,
        1780,
        314,
        260,
        3575,
        282,
        4649,
        47,
        2,
        198,
        1,
        520,
        9531,
        198,
        504,
        3575,
        282,
        4649,
    ]
    engine = load_engine(folder, int8=True, fast=True)
    found = torch.tensor(np.stack([engine.extend([token]) for token in tokens])).log_softmax(-1)
    expected = torch.tensor(true_logits(folder, tokens)).log_softmax(-1)
    assert (expected.exp() * (expected - found)).sum(-1).mean() < 0.01


@pytest.mark.parametrize("int8", [False, True])
def test_a_base_model(int8):
    model = load_model("distilbert/distilgpt2", int8=int8)
    message = answer(model, "Hello <|endoftext|>", temperature=0, max_tokens=8)
    assert message.text.strip()
    assert message.ending.prompt_tokens > 10  # as a special token, it would make 8
    assert model.info.max_context_length == 1024
