from functools import cache

import pytest

from backend.loading import guards, hardware
from tests.support.seeing import save_seeing_model


@pytest.fixture(autouse=True)
def _quick_with_steps_shorter_than_a_picture(monkeypatch):
    monkeypatch.setattr(guards, "release_memory", lambda: None)
    monkeypatch.setattr(hardware, "cpu_prompt_step", lambda *_: 24)
    monkeypatch.setattr(hardware, "cpu_expert_prompt_step", lambda *_: 24)


@pytest.fixture(scope="session")
def seeing_folder(tmp_path_factory):
    """Gives the folder of a case, which is not to be changed."""
    return cache(lambda case: save_seeing_model(tmp_path_factory.mktemp("seeing"), case))
