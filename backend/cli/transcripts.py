"""The commands for transcripts and the store."""

import sys
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from backend.chat.chat import Chat
from backend.cli.notes import note
from backend.cli.options import Output, one_of
from backend.cli.paths import expanded_path, expanded_paths
from backend.errors import CaesuraError
from backend.files import well_formed
from backend.importing import import_files, reader_for
from backend.storage.store import ChatSummary, Store
from backend.transcripts import writing

To = Annotated[str, typer.Option(help=f"One of {', '.join(writing.FORMATS)}.")]
_ID_SHOWN = 8


def convert(
    file: Annotated[Path, typer.Argument(help="A transcript in any format.", callback=expanded_path)],
    to: To,
    output: Output = None,
) -> None:
    """Convert a transcript. With a folder as -o, each chat gets a file of its own."""
    suffix = _suffix(to)
    reader = reader_for(file)
    _write(reader, suffix, output)
    note(*reader.report.sentences())


def export(
    which: Annotated[
        list[str] | None, typer.Argument(help="Titles, or ids from `list`. All by default.")
    ] = None,
    to: To = "json",
    output: Output = None,
) -> None:
    """Save the window's chats. With a folder as -o, each chat gets a file of its own."""
    suffix = _suffix(to)
    with closing(Store.open_default()) as store:
        summaries = store.summaries()
        chosen = (
            dict.fromkeys(chain.from_iterable(_named(summaries, name) for name in which))
            if which
            else summaries
        )
        if not chosen:
            raise CaesuraError("There are no chats to export; start one in the window, or with `chat`.")
        _write(filter(None, (store.load(summary.id) for summary in chosen)), suffix, output)


def import_(files: Annotated[list[Path], typer.Argument(help="Transcripts in any format.")]) -> None:
    """Add transcripts to the window's chats."""
    with closing(Store.open_default()) as store:
        outcome = import_files(store, expanded_paths(files))
    if outcome.latest_id:
        print(outcome.summary)
        note(*outcome.notes)
    if outcome.error:
        raise CaesuraError(outcome.error)


def list_() -> None:
    """List the window's chats, the latest first."""
    with closing(Store.open_default()) as store:
        for summary in store.summaries():
            title = "".join(filter(str.isprintable, summary.title))
            print(f"{summary.id[:_ID_SHOWN]}  {summary.updated[:10]}  {title}")


def _suffix(name: str) -> str:
    return one_of(writing.OTHER_NAMES.get(name.lower(), name), writing.FORMATS)


def _named(summaries: list[ChatSummary], name: str) -> list[ChatSummary]:
    found = [
        s
        for s in summaries
        if s.title.casefold() == name.casefold() or (len(name) >= 4 and s.id.startswith(name))
    ]
    if not found:
        raise CaesuraError(f"No chat has the title or id “{name}”; see caesura-cli list.")
    return found


def _write(chats: Iterable[Chat], suffix: str, output: Path | None) -> None:
    rest = iter(chats)
    first = next(rest, None)  # so that a file with no chat is refused before anything is written
    if first is None:
        raise CaesuraError("There is no chat to write; choose another file.")
    chats = chain([first], rest)
    if output is None:
        sys.stdout.writelines(map(well_formed, writing.FORMATS[suffix].write(chats)))
    elif output.is_dir():
        writing.save_each(chats, output, suffix)
    else:
        writing.save(chats, output, suffix)
