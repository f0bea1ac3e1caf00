import os
import sys

import pytest

import run


@pytest.fixture
def linux(monkeypatch):
    monkeypatch.setattr(run.platform, "system", lambda: "Linux")


def test_without_a_display_it_shows_the_command_line(linux, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "argv", ["run.py"])
    with pytest.raises(SystemExit, match=r"(?s)no display.*run.py cli chat"):
        run.main([])


def test_missing_libraries_are_installed_as_root_and_named_otherwise(linux, monkeypatch):
    commands = []
    monkeypatch.setattr(run, "missing_libraries", lambda: ["libEGL.so.1"])
    monkeypatch.setattr(run.shutil, "which", lambda name: name == "apt-get")
    monkeypatch.setattr(run, "succeeds", lambda *command: commands.append(" ".join(command)) or True)
    monkeypatch.setattr(os, "geteuid", lambda: 1000, raising=False)
    with pytest.raises(SystemExit, match="sudo apt-get install -y libegl1"):
        run.ensure_qt_libraries()
    assert commands == []
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    run.ensure_qt_libraries()
    assert commands == ["apt-get update", "apt-get install -y libegl1"]
