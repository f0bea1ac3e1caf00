"""Downloads a model into the Hugging Face cache, with progress, cancelling and resuming.

huggingface_hub supplies the endpoint, the token, the client and the cache's layout. Its own
download cannot be cancelled and throws a partial file away, so the bytes are copied here.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock, Timeout
from huggingface_hub import HfApi, constants, get_hf_file_metadata, get_session, get_token, hf_hub_url
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import hf_raise_for_status, httpx

from backend.engines.precompile import start_child
from backend.errors import CaesuraError, CancelledError, brief
from backend.models.folder import WEIGHT_FILES, check_config, weight_files
from backend.models.gguf.header import part_names
from backend.models.library.ledger import note_fetched
from backend.models.library.secrets import HUB, secret_for
from backend.models.library.settings import read_library
from backend.models.locate import best_gguf, repository_in
from backend.models.progress import Reporter

# Code in a repository is never fetched, so it can never run.
_SMALL_FILES = (
    "config.json",
    "README.md",  # for the licence
    "generation_config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
    "vocab.*",
    "merges.txt",
    "*.model",
    "tekken.json",
    *(f"{name}.index.json" for name in WEIGHT_FILES),
)
_PLAIN_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*\.gguf)?")
RETRY_WAITS = (1, 2, 4, 8, 15, 30)  # seconds, after a connection drops; any progress starts them anew


@dataclass(frozen=True)
class _RemoteFile:
    name: str
    url: str
    etag: str
    size: int


def download(name: str, report: Reporter) -> Path:
    try:
        return _Download(name, report).run()
    except (CaesuraError, CancelledError):
        raise
    except Exception as error:  # the HTTP client, and so its errors, differ between hub versions
        raise CaesuraError(explain(error, name)) from error


class _Download:
    def __init__(self, name: str, report: Reporter) -> None:
        report("download")
        hub_id, _, self._file = name.partition(":")
        self._token = secret_for(HUB) or None
        info = HfApi(token=self._token).model_info(hub_id, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
        self._name, self._id, self._report, self._commit = name, hub_id, report, _plain(info.sha)
        self._listed = [
            file.rfilename for file in info.siblings or [] if _PLAIN_NAME.fullmatch(file.rfilename)
        ]
        self._root = repository_in(read_library().caches()[0], hub_id)
        self._snapshot = self._root / "snapshots" / self._commit
        if self._file and self._file not in self._listed:
            raise CaesuraError(f"{hub_id} has no file called {self._file}; check the spelling.")
        if not self._file and not any(file.startswith(WEIGHT_FILES) for file in self._listed):
            self._file = best_gguf([file for file in self._listed if "/" not in file]) or ""
        self._full_name = f"{hub_id}:{part_names(self._file)[0]}" if self._file else hub_id

    def run(self) -> Path:
        for folder in (
            (self._snapshot / self._file).parent,
            self._snapshot,
            self._root / "blobs",
            self._root / "refs",
        ):
            folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._root / "download.lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except Timeout:
                self._report("download")
        try:
            self._fetch(part_names(self._file), show_bytes=True) if self._file else self._fetch_folder()
            (self._root / "refs" / "main").write_text(self._commit)
        finally:
            lock.release()
        return self._snapshot / self._file

    def _fetch_folder(self) -> None:
        # The config comes first, so that a model which cannot chat costs no large download.
        small = [name for name in self._listed if any(fnmatch(name, pattern) for pattern in _SMALL_FILES)]
        self._fetch([name for name in small if name == "config.json"], show_bytes=False)
        check_config(self._snapshot, self._name)
        self._fetch(small, show_bytes=False)
        start_child("forward")  # while the weights come
        for single in WEIGHT_FILES:
            if single in self._listed or f"{single}.index.json" in self._listed:
                shards = [single] if single in self._listed else weight_files(self._snapshot, self._name)
                self._fetch([_plain(shard) for shard in shards], show_bytes=True)
                break

    def _fetch(self, names: list[str], show_bytes: bool) -> None:
        files = [self._describe(name) for name in names if not (self._snapshot / name).is_file()]
        total = sum(file.size for file in files)
        needed = total - sum(_size(self._partial(file)) for file in files)
        if needed > (free := shutil.disk_usage(self._root).free):
            raise CaesuraError(
                f"{self._name} needs {needed / 1e9:.1f} GB of disk space and {free / 1e9:.1f} GB is free; "
                "free some and try again."
            )
        done = 0

        def on_bytes(count: int) -> None:
            self._report("download", *((done + count, total) if show_bytes else ()))

        for file in files:
            blob = self._root / "blobs" / file.etag
            pointer, is_new = self._snapshot / file.name, not blob.exists()
            note_fetched(self._root, self._full_name, [pointer, *[blob, self._partial(file)] * is_new])
            if is_new:
                self._copy_through_drops(file, on_bytes)
                self._partial(file).replace(blob)
            pointer.unlink(missing_ok=True)
            try:
                pointer.symlink_to(os.path.relpath(blob, pointer.parent))
            except OSError:  # Windows allows links only in developer mode
                blob.replace(pointer)
            done += file.size

    def _copy_through_drops(self, file: _RemoteFile, on_bytes: Callable[[int], None]) -> None:
        target, waits = self._partial(file), list(RETRY_WAITS)
        while True:
            before = _size(target)
            try:
                return _copy(file, target, on_bytes)
            except httpx.TransportError:
                if not (waits := list(RETRY_WAITS) if _size(target) > before else waits):
                    raise
            for _ in range(round(waits.pop(0) * 10)):
                on_bytes(_size(target))  # which is also where a cancel is noticed
                time.sleep(0.1)

    def _describe(self, name: str) -> _RemoteFile:
        self._report("download")
        url = hf_hub_url(self._id, name, revision=self._commit)
        metadata = get_hf_file_metadata(url, token=self._token, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
        return _RemoteFile(name, url, _plain(metadata.etag), metadata.size or 0)

    def _partial(self, file: _RemoteFile) -> Path:
        return self._root / "blobs" / f"{file.etag}.partial"


def hub_headers() -> dict[str, str]:
    """The client drops the token on a redirect to another host."""
    token = secret_for(HUB) or get_token()
    return {"Authorization": f"Bearer {token}"} if token else {}


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _copy(file: _RemoteFile, target: Path, on_bytes: Callable[[int], None]) -> None:
    """Continues from whatever an earlier attempt left in `target`."""
    start, headers = _size(target), hub_headers() | {"Accept-Encoding": "identity"}
    if 0 < start < file.size:
        headers["Range"] = f"bytes={start}-"
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream(
        "GET", file.url, headers=headers, timeout=timeout, follow_redirects=True
    ) as answer:
        hf_raise_for_status(answer)
        with target.open("ab" if answer.status_code == 206 else "wb") as out:
            for chunk in answer.iter_bytes():
                out.write(chunk)
                on_bytes(out.tell())
    with target.open("rb") as written:
        # The etag of a large file is its SHA-256.
        is_intact = len(file.etag) != 64 or hashlib.file_digest(written, "sha256").hexdigest() == file.etag
    if not is_intact or (file.size and target.stat().st_size != file.size):
        target.unlink()
        raise CaesuraError(f"{file.name} arrived damaged; start the download again.")


def _plain(name: str | None) -> str:
    """Guards names from the server that become parts of a path."""
    if not name or not _PLAIN_NAME.fullmatch(name):
        raise CaesuraError("The hub's description of this model is not valid; choose another model.")
    return name


def explain(error: Exception, name: str) -> str:
    if isinstance(error, GatedRepoError):
        return (
            f"{name} is gated; accept its terms at huggingface.co/{name.partition(':')[0]}, "
            "then give Caesura your access token (in a terminal, set HF_TOKEN)."
        )
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403, 404):
            return f"The hub has no model called {name} that you have access to; check the spelling."
        if status == 429:
            return "The hub is limiting your requests; wait a few minutes and try again."
        return f"The hub answered with error {status} for {name}; try again later."
    if isinstance(error, OfflineModeIsEnabled):
        return f"{name} is not downloaded and HF_HUB_OFFLINE is set; unset it, or choose a local folder."
    if isinstance(error, OSError) and not isinstance(error, ConnectionError | TimeoutError):
        return f"{name} could not be saved ({brief(error)}); mend the download folder, or choose another."
    return f"The hub could not be reached for {name}; check your connection and try again."
