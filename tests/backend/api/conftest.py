import logging
import queue
import shutil

import pytest

from backend.api import names
from backend.chat.events import Text
from tests.support.serving import PlaybackModel, Served


@pytest.fixture(scope="session")
def _one_server():
    with Served() as served:
        yield served


@pytest.fixture
def served(_one_server):
    """Tests share the server, as stopping one takes a while."""
    _one_server.model = PlaybackModel(Text("Hello"))
    _one_server.loads = []
    _one_server.records = queue.Queue()
    _one_server.server.set_preset(None)
    return _one_server


@pytest.fixture(autouse=True)
def disk(monkeypatch, tmp_path):
    """A folder that holds the only models on disk."""
    from backend.catalog.installed import _in_folder

    folder = tmp_path / "models"
    folder.mkdir()
    monkeypatch.setattr(names, "models_on_disk", lambda: list(_in_folder(folder, "Your folder", [])))
    yield folder
    shutil.rmtree(folder)  # or the shared server would go on offering those that it has loaded


@pytest.fixture(autouse=True)
def _no_error_is_logged(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
