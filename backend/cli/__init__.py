"""`caesura-cli`: the same replies in a terminal, without Qt (docs/cli.md)."""

import io
import os
import sys

import typer

from backend.cli.commands import app
from backend.errors import CaesuraError, brief


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    for stream in (sys.stdout, sys.stderr):
        # A pipe gets UTF-8 whatever the locale, so that no character of a reply is lost.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        status = app(prog_name="caesura-cli", standalone_mode=False, windows_expand_args=False)
    except CaesuraError as error:
        print(error, file=sys.stderr)
        status = 1
    except OSError as error:
        print(
            f"Input or output failed ({brief(error)}); check where it is redirected.",
            file=sys.stderr,
            flush=True,
        )
        os._exit(1)  # a normal exit would try to write the same output again
    except typer.Abort:
        status = 130
    except Exception as error:
        if not hasattr(error, "format_message"):  # typer's usage errors, whose class it keeps private
            raise
        print(f"{error.format_message().rstrip('.')}; see caesura-cli --help.", file=sys.stderr)
        status = 2
    sys.exit(status)
