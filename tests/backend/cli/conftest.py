import io
import sys

import pytest

from backend.cli import main, terminal


@pytest.fixture
def cli(monkeypatch, capsys):
    """Gives the exit status, standard output and standard error. Input comes as a pipe does on Windows."""

    def run(*arguments, model=None, stdin=b""):
        if model:
            monkeypatch.setattr(terminal, "load_model", lambda *_, **__: model)
        monkeypatch.setattr(sys, "argv", ["caesura-cli", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), "cp1252"))
        with pytest.raises(SystemExit) as leaving:
            main()
        return leaving.value.code, *capsys.readouterr()

    return run
