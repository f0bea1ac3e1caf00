"""Brings chats from a file, or from a backup of the store, into the store."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from backend.chat.chat import Chat
from backend.chat.message import Message
from backend.errors import CaesuraError, brief
from backend.files import read_first_bytes
from backend.storage.store import Store
from backend.transcripts.builder import digest
from backend.transcripts.reading import TranscriptReader
from backend.transcripts.report import Report

# Writes are short, with reading between them, so that the window can save meanwhile.
_BATCH_CHARACTERS = 100_000
_PROGRESS_SECONDS = 0.2


class StoreReader:
    """Reads a copy, so that a backup or a damaged store is left exactly as it is."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = Report()
        self.share_done = 0.0
        self.preferences: dict[str, object] = {}

    def __iter__(self) -> Iterator[Chat]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                for part in (self.path, Path(f"{self.path}-wal")):
                    if part.exists():
                        shutil.copyfile(part, Path(folder, part.name))
            except OSError as error:
                raise CaesuraError(
                    f"{self.path.name} could not be copied ({brief(error)}); make room."
                ) from error
            with closing(Store(Path(folder, self.path.name))) as store:
                summaries = store.summaries()[::-1]
                self.preferences = store.preferences()
                for done, summary in enumerate(summaries):
                    self.share_done = done / len(summaries)
                    try:
                        yield from filter(None, [store.load(summary.id)])
                    except CaesuraError:
                        self.report.add_problem(f"“{summary.title}”", "it is damaged")


def reader_for(path: Path) -> TranscriptReader | StoreReader:
    is_store = path.is_file() and read_first_bytes(path, 15) == b"SQLite format 3"
    return StoreReader(path) if is_store else TranscriptReader(path)


@dataclass
class Outcome:
    added: int = 0
    extended: list[str] = field(default_factory=list)  # chats that were here, and gained messages
    known: int = 0
    latest_id: str | None = None
    notes: list[str] = field(default_factory=list)
    error: str = ""  # what ended it early; the chats before that are kept

    @property
    def summary(self) -> str:
        def chats(count: int) -> str:
            return f"{count:,} chat{'s' * (count != 1)}"

        parts = [f"Imported {chats(self.added)}."]
        parts += [f"Added new messages to {chats(len(self.extended))}."] * bool(self.extended)
        return " ".join(parts + [f"You already had {chats(self.known)}."] * bool(self.known))


def import_files(
    store: Store,
    paths: list[Path],
    on_progress: Callable[[float], None] = lambda _: None,
    cancel: threading.Event | None = None,
) -> Outcome:
    outcome = Outcome()
    errors = []
    next_report = 0.0
    for done, path in enumerate(paths):
        try:
            reader = reader_for(path)
            try:
                for batch in _batches(iter(reader)):
                    _store_batch(store, batch, outcome)
                    if cancel and cancel.is_set():
                        outcome.notes.insert(0, "The rest was cancelled; import the file again to go on.")
                        return outcome
                    if time.monotonic() > next_report:
                        next_report = time.monotonic() + _PROGRESS_SECONDS
                        on_progress((done + reader.share_done) / len(paths))
            finally:
                for line in reader.report.sentences():
                    needs_name = len(paths) > 1 and not line.startswith(f"{path.name} ")
                    outcome.notes.append(f"{path.name}: {line}" if needs_name else line)
            if isinstance(reader, StoreReader):
                for key in reader.preferences.keys() - store.preferences().keys():
                    store.set_preference(key, reader.preferences[key])
        except CaesuraError as error:
            errors.append(str(error))
            outcome.error = "\n".join(errors)
    return outcome


def merge(chat: Chat, other: Chat) -> list[Message]:
    """Adds what `other` has beyond `chat`, and changes nothing that is there. Gives the messages added."""
    known = {message.id: message for message in chat.tree}
    added = []
    renamed: dict[str | None, str] = {}
    for message in other.tree:
        ours = known.get(message.id)
        if ours and not ours.text.startswith(message.text):
            renamed[message.id] = digest(message.id, message.text)  # it becomes another version
        parent_id = renamed.get(message.parent_id, message.parent_id)
        message = replace(message, id=renamed.get(message.id, message.id), parent_id=parent_id)
        if message.id not in known:
            known[message.id] = message
            added.append(message)
    chat.tree = [*chat.tree, *added]
    if added and other.updated >= chat.updated:
        chat.current_id = renamed.get(other.current_id, other.current_id)
        chat.updated = other.updated
    return added


def _batches(chats: Iterator[Chat]) -> Iterator[list[Chat]]:
    batch: list[Chat] = []
    size = 0
    try:
        for chat in chats:
            batch.append(chat)
            if (
                size := size + sum(len(message.text) + 500 for message in chat.tree) + 500
            ) > _BATCH_CHARACTERS:
                yield batch
                batch = []
                size = 0
    except CaesuraError:
        yield batch
        raise
    yield batch


def _store_batch(store: Store, batch: list[Chat], outcome: Outcome) -> None:
    with store.writing():
        for chat in batch:
            if (stored := store.load(chat.id)) is None:
                store.save(chat)
                outcome.added += 1
            elif added := merge(stored, chat):
                store.save(stored, added, only_messages=True)
                outcome.extended.append(chat.id)
            else:
                outcome.known += 1
            outcome.latest_id = chat.id
