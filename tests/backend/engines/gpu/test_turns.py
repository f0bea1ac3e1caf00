"""What the CUDA engine reads again from one reply to the next, where its cache cannot be cropped."""

import pytest
import torch

from backend import Chat, Settings, load_model
from backend.engines.gpu import start
from backend.loading import hardware
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE
from tests.support.models import save_tiny_model

FIRST = "Tell me all about the walrus, from its tusks to its tail."
SECOND = "And what about the seal?"


@pytest.fixture(params=["qwen3.5", "lfm2", "gemma3"])
def load(request, tmp_path, monkeypatch):
    """In float32, so that a reply does not depend on how its prompt was cut into steps."""
    monkeypatch.setattr(start, "_try_triton", lambda *_: "")
    monkeypatch.setattr(hardware, "float_formats", lambda *_: [torch.float32])
    monkeypatch.setattr(hardware, "gpu_prompt_step", lambda _: 8)  # a reply is longer than a ring's slack
    kind, changes = FAMILIES[request.param]
    folder = save_tiny_model(tmp_path, kind, **changes)
    return lambda: load_model(folder, device=DEVICE, int8=False)


def reply(model, chat, text=None):
    list(model.reply(chat, text))
    return chat.messages[-1]


def test_a_turn_and_a_retry_read_only_what_changed_and_reply_as_from_cold(load):
    model = load()
    assert model.info.engine == "cuda"
    chat = Chat(settings=Settings(temperature=1, seed=1, max_tokens=24))
    first = reply(model, chat, FIRST)
    assert first.text

    second = reply(model, chat, SECOND)
    assert second.ending.cached_tokens >= first.ending.prompt_tokens - 1

    retried = reply(model, chat)
    assert retried.ending.cached_tokens == retried.ending.prompt_tokens - 1

    cold = reply(load(), chat)
    assert cold.ending.cached_tokens == 0
    assert second.text == retried.text == cold.text != ""
