"""Decides when a model's caches are read from disk, and writes them on a thread of its own."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from backend.engines.picture_tokens import as_numbers, from_numbers
from backend.engines.protocol import CacheCodec, CacheSaver, SavedCache, shared_length
from backend.errors import CancelledError, lacks_memory
from backend.loading.info import CacheIdentity
from backend.runtime.cache_slots import SlotRequest
from backend.runtime.disk_caches.files import CacheFiles, Index
from backend.storage import chat_caches

FEWEST_TOKENS = 256  # a shorter chat is soon read again
_LEAST_GAIN = 1 / 50  # of a cache's tokens; loading it takes about as long as reading so many
_SHARE_OF_FREE_MEMORY = 0.8

_log = logging.getLogger(__name__)


class DiskCaches:
    """They only ever save time, so whatever goes wrong is logged and the reply goes on."""

    def __init__(self, identity: CacheIdentity, codec: CacheCodec) -> None:
        self._identity = identity
        self._codec = codec
        self._files = CacheFiles()
        self._unwritten: dict[str, tuple[SlotRequest, SavedCache]] = {}  # the latest of each chat
        self._is_writing = False
        # Reentrant, since the garbage collector may close a dropped reply on a thread that holds it.
        self._changed = threading.Condition(threading.RLock())
        self._engine_is_idle = threading.Event()
        self._engine_is_idle.set()

    def restore(self, engine: CacheSaver, request: SlotRequest, cancelled: threading.Event) -> None:
        """Gives the engine the chat's cache from disk, if that has enough more of the prompt than it has."""
        cache = self._folder_for(request)
        try:
            saved = self._read(cache, engine, request, cancelled)
        except (FileNotFoundError, CancelledError):
            return
        except (OSError, ValueError) as error:
            _log.warning("A chat's cache on disk cannot be used (%s), so it is removed", error)
            chat_caches.discard([cache])
            return
        except Exception as error:
            if lacks_memory(error):
                return
            raise
        if saved:
            engine.restore_cache(saved)
            chat_caches.note_use(cache)

    def keep(self, engine: CacheSaver, request: SlotRequest) -> None:
        """Returns at once. The engine's pages are only shared with the thread that writes them."""
        if len(engine.tokens) < FEWEST_TOKENS:
            return
        try:
            saved = engine.save_cache()
        except Exception as error:
            if lacks_memory(error):
                return
            raise
        with self._changed:
            self._unwritten[request.key] = (request, saved)
            if not self._is_writing:
                self._is_writing = True
                # A daemon, so that the program's exit does not wait for it.
                threading.Thread(target=self._write_all, name="Writing caches", daemon=True).start()

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """No block is written meanwhile, so that a reply has the processor to itself."""
        self._engine_is_idle.clear()
        try:
            yield
        finally:
            self._engine_is_idle.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Tells whether all has been written."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._is_writing, seconds)

    def _folder_for(self, request: SlotRequest) -> Path:
        return chat_caches.folder_for(request.key, self._identity.key)

    def _read(
        self, cache: Path, engine: CacheSaver, request: SlotRequest, cancelled: threading.Event
    ) -> SavedCache | None:
        index = self._files.read_index(cache)
        prompt = as_numbers(request.prompt)
        on_disk = max(shared_length(index.prompt, prompt), shared_length(index.tokens, prompt))
        in_engine = engine.nearest_mark(shared_length(engine.tokens, request.prompt)).length
        if on_disk - in_engine <= _LEAST_GAIN * len(index.tokens):
            return None
        size = sum(file.size for file in index.blocks.values())
        if size > _SHARE_OF_FREE_MEMORY * psutil.virtual_memory().available:
            return None

        blocks = self._files.read_blocks(cache, index, self._codec.new_block, cancelled)
        return self._codec.cache_from(from_numbers(index.tokens, request.prompt), blocks)

    def _write_all(self) -> None:
        while unwritten := self._next_to_write():
            try:
                self._write_and_tidy(*unwritten)
            except OSError as error:  # a full disk, or the chat was deleted meanwhile
                _log.info("A chat's cache was not written to disk (%s)", error)
            except Exception:
                _log.exception("Writing a chat's cache failed")

    def _next_to_write(self) -> tuple[SlotRequest, SavedCache] | None:
        with self._changed:
            if self._unwritten:
                return self._unwritten.pop(next(iter(self._unwritten)))
            self._is_writing = False
            self._changed.notify_all()
            return None

    def _write_and_tidy(self, request: SlotRequest, saved: SavedCache) -> None:
        try:
            self._write(request, saved)
        finally:
            chat_caches.tidy()

    def _write(self, request: SlotRequest, saved: SavedCache) -> None:
        cache = self._folder_for(request)
        self._engine_is_idle.wait()
        if saved.size > chat_caches.MOST_BYTES:
            return
        if not chat_caches.prepare(cache, request.key, self._identity.weights):
            return

        blocks = self._codec.blocks_of(saved)
        if not chat_caches.make_room(cache, self._files.unwritten_bytes(cache, blocks)):
            # What it holds of an earlier state of the chat is in the way. The next turn starts afresh.
            chat_caches.discard([cache])
            return

        files = {}
        for name, block in blocks.items():
            self._engine_is_idle.wait()
            files[name] = self._files.write_block(cache, block)
        index = Index(cache.name, as_numbers(request.prompt), as_numbers(saved.tokens), files)
        self._files.write_index(cache, index)
