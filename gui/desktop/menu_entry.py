"""Adds Caesura to the desktop's list of applications."""

import os
import plistlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import resources
from backend.errors import CaesuraError
from backend.files import write_text, writing_errors

# -P keeps a "gui" folder in the working directory from being imported instead.
_ARGUMENTS = ("-P", "-m", "gui")


def add_to_launcher() -> Path:
    """Gives what it made. Deleting that removes the entry."""
    add = {"win32": _start_menu_link, "darwin": _application_bundle}.get(sys.platform, _desktop_file)
    with writing_errors(Path.home()):
        return add()


def _desktop_file() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    entry = shared / "applications" / "caesura.desktop"
    icon = shared / "icons/hicolor/scalable/apps/caesura.svg"
    for path in (entry, icon):
        path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(resources.FOLDER / "icon.svg", icon)
    # Once for the command's quotes, and once for the file's own strings.
    python = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    fields = {
        "Type": "Application",
        "Name": "Caesura",
        "Comment": "Chat with a language model on this computer",
        "Exec": f'"{python}" {" ".join(_ARGUMENTS)}',
        "Icon": "caesura",
        "Categories": "Utility;",
        "StartupWMClass": "Caesura",
    }
    write_text(entry, "[Desktop Entry]\n" + "".join(f"{key}={value}\n" for key, value in fields.items()))
    return entry


def _application_bundle() -> Path:
    bundle = Path.home() / "Applications" / "Caesura.app"
    script = bundle / "Contents" / "MacOS" / "caesura"
    script.parent.mkdir(parents=True, exist_ok=True)
    write_text(script, f"#!/bin/sh\nexec {shlex.join([sys.executable, *_ARGUMENTS])}\n")
    script.chmod(0o755)
    details = {"CFBundleName": "Caesura", "CFBundleExecutable": script.name, "CFBundlePackageType": "APPL"}
    write_text(bundle / "Contents" / "Info.plist", plistlib.dumps(details).decode())
    return bundle


def _start_menu_link() -> Path:
    from PySide6.QtCore import QFile, QStandardPaths

    link = Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.ApplicationsLocation), "Caesura.lnk"
    )
    program = Path(sys.executable).with_name("caesura.exe")
    link.unlink(missing_ok=True)
    if not (program.is_file() and QFile.link(str(program), str(link))):
        raise CaesuraError("The Start menu entry could not be made; make a shortcut to caesura.exe yourself.")
    return link
