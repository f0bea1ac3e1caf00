"""The wheel, installed away from the checkout. It borrows only the dependencies of this environment."""

import configparser
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OPEN_THE_WINDOW = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
import gui.app
from gui.desktop.menu_entry import add_to_launcher
from gui.views.window import MainWindow

def start(window, state, *rest, usual=MainWindow.__init__):
    usual(window, state, *rest)
    def report():
        has_icon = not QApplication.windowIcon().pixmap(32).isNull()
        print(gui.app.__file__, has_icon, add_to_launcher(), sep="\\n")
        window.close()
    QTimer.singleShot(0, report)

MainWindow.__init__ = start
gui.app.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a .desktop file")
def test_the_wheel_opens_the_window_and_chats(tmp_path, tiny_folder):
    def run(*command):
        variables = os.environ | {"XDG_DATA_HOME": str(tmp_path / "share")}
        done = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "*.egg-info", "build")
    )
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source)
    shutil.rmtree(source)
    environment = tmp_path / "my apps"
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    packages = next(environment.glob("lib/*/site-packages"))
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    assert {path.name for path in (packages / "resources").glob("*.*")} == {
        path.name for path in (ROOT / "resources").glob("*.*")
    }
    module, has_icon, entry = run(python, "-c", OPEN_THE_WINDOW).splitlines()
    assert (Path(module).is_relative_to(packages), has_icon) == (True, "True")
    launcher = configparser.RawConfigParser()
    launcher.read(entry)
    assert shlex.split(launcher["Desktop Entry"]["Exec"]) == [str(python), "-P", "-m", "gui"]
    reply = run(
        environment / "bin/caesura-cli", "ask", "Hi", "--model", tiny_folder, "--max-tokens", "3", "--json"
    )
    assert '"engine": "' in reply
