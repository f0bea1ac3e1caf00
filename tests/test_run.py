import os
import sys
from importlib import metadata

import pytest

import run

DEEP_FOLDER = "Users/Robin Example/OneDrive - Northfield/Documents/caesura-main/caesura-main"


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


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """Windows with its path limit. The limit is moved, so that `tmp_path` counts as a drive's root."""
    monkeypatch.setattr(run.platform, "system", lambda: "Windows")
    monkeypatch.setattr(run, "has_path_limit", lambda: True)
    monkeypatch.setattr(
        run, "LONGEST_ENVIRONMENT_PATH", run.LONGEST_ENVIRONMENT_PATH + len(str(tmp_path)) - 2
    )
    monkeypatch.setattr(run.Path, "home", lambda: tmp_path / "Users/Robin Example")
    monkeypatch.setattr(run, "ROOT", tmp_path / DEEP_FOLDER)


def test_on_windows_a_deep_folder_is_set_up_in_a_short_one(windows, monkeypatch, capsys):
    commands = []
    monkeypatch.setattr(run, "succeeds", lambda *command, **_: commands.append(command) or True)
    run.ROOT.mkdir(parents=True)
    (run.ROOT / "pyproject.toml").touch()
    environment = run.choose_environment()
    assert environment.is_relative_to(run.Path.home() / ".caesura")
    environment.mkdir(parents=True)
    run.set_up(environment, with_checks=False)
    assert str(environment) in capsys.readouterr().err
    assert all(command[0].is_relative_to(environment) for command in commands)
    assert commands[-1][-1] == run.RUNTIME_CHECK

    monkeypatch.setattr(run, "has_path_limit", lambda: False)
    assert run.choose_environment() == environment  # what is installed stays in use


def test_on_windows_venv_stays_beside_the_code_where_it_can(windows, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(run, "has_path_limit", lambda: False)
        assert run.choose_environment() == run.ROOT / ".venv"
    monkeypatch.setattr(run, "ROOT", tmp_path / "Users/Robin Example/Downloads/caesura")
    assert run.choose_environment() == run.ROOT / ".venv"


def test_on_windows_with_no_short_path_set_up_stops_before_any_download(windows, monkeypatch):
    monkeypatch.setattr(run.Path, "home", lambda: run.ROOT)
    with pytest.raises(SystemExit, match=r"too long.*move it"):
        run.choose_environment()


def test_the_path_limit_leaves_room_for_the_installed_torch():
    """The deepest paths hold the name of the build, which is longest for CUDA."""
    build = metadata.version("torch").partition("+")[2]
    spare = len("+cu130") - len(f"+{build}" if build else "")
    packages = run.LONGEST_ENVIRONMENT_PATH + len("/Lib/site-packages/") + spare
    files = metadata.files("torch")
    assert packages + max(len(str(file.parent)) for file in files) <= 247
    assert packages + max(len(str(file)) for file in files) <= 259
