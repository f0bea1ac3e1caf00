"""What a bug report needs. It holds no chat text, and no path, which would name the user."""

import platform
import sqlite3
from importlib import metadata

from PySide6.QtGui import QGuiApplication

from backend.loading.info import ModelInfo
from gui.state.models.model import short_name

_PACKAGES = ("PySide6-Essentials", "torch", "transformers", "accelerate", "numba", "triton")


def version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def diagnostics(model: ModelInfo | None) -> str:
    import psutil

    lines = [
        f"Caesura {version_of('caesura-chat')}, Python {platform.python_version()}",
        f"{platform.platform()}, SQLite {sqlite3.sqlite_version}, {QGuiApplication.platformName()}",
        f"{psutil.cpu_count()} threads, {psutil.virtual_memory().total / 1e9:.0f} GB of memory",
        ", ".join(f"{package} {version_of(package)}" for package in _PACKAGES),
    ]
    if model:
        number_format = "int8" if model.int8 else model.float_format
        lines += [
            f"{short_name(model.name)}: {model.engine} engine, {model.device}, {number_format}",
            *model.notes,
        ]
    return "\n".join(lines)
