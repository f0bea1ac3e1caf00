"""What is typed or piped in. A pipe is decoded like a file, whatever the locale says."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from typing import cast

from backend.cli.notes import note
from backend.files import decode

_LINE_END = re.compile(r"\r?\n")
_CHUNK_BYTES = 1 << 20


def whole_input() -> str:
    return _decoded(sys.stdin.buffer.read()).replace("\r\n", "\n")


def input_lines() -> Iterator[str]:
    """The lines that are not blank, each as soon as it has come."""
    lines = _typed_lines() if sys.stdin.isatty() else _piped_lines()
    return (line for line in lines if line.strip())


def _typed_lines() -> Iterator[str]:
    prompt = "> " if sys.stdout.isatty() else ""
    if prompt:
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives input() editing and history)
    with suppress(EOFError):
        while True:
            yield input(prompt)


def _piped_lines() -> Iterator[str]:
    """Decodes all that has come in one piece, since one short line says little about its encoding."""
    stream = cast(BufferedReader, sys.stdin.buffer)
    waiting = bytearray()
    while chunk := stream.read1(_CHUNK_BYTES):
        waiting += chunk
        if chunk.rstrip(b"\0").endswith(b"\n"):  # in UTF-16, a NUL is part of the line end
            yield from _LINE_END.split(_decoded(bytes(waiting)))
            waiting.clear()
    if waiting:
        yield from _LINE_END.split(_decoded(bytes(waiting)))


def _decoded(data: bytes) -> str:
    decoded = decode(data, "Standard input")
    if decoded.note:
        note(decoded.note)
    return decoded.text
