"""All that decides what a loaded model's cache holds. A cache on disk is used only if none of it differs."""

import hashlib
from pathlib import Path

from backend import engines
from backend.loading.describe import ModelDescription
from backend.loading.info import CacheIdentity
from backend.loading.plan import EngineKind, LoadPlan

# The code that turns weights and tokens into a cache. A change to it counts as another version.
_SOURCE_FOLDERS = ("architectures", "engines/cpu", "vision", "weights")
_SOURCE_FILES = (
    "engines/lowering.py",
    "engines/picture_steps.py",
    "engines/picture_tokens.py",
    "engines/rope.py",
)


def identity_of(model: ModelDescription, plan: LoadPlan) -> CacheIdentity | None:
    """None on an engine whose caches are not kept on disk."""
    if plan.engine is not EngineKind.CPU or model.architecture is None:
        return None
    paths = model.files.weight_paths
    picture_settings = sorted(filter(Path.is_file, paths[0].parent.glob("*processor_config.json")))
    facts = (
        list(map(_revision_of, [*paths, *picture_settings])),
        model.config.to_json_string(use_diff=False),
        [plan.formats[matrix].name for matrix in model.architecture.matrices()],
        plan.engine.name,
        _version_of_code(),
    )
    return CacheIdentity(hashlib.sha256(ascii(facts).encode()).hexdigest(), paths[0].absolute())


def _revision_of(path: Path) -> tuple[str, int, int, int]:
    """A file from the hub resolves to the hash of its content; a local one is known by its times."""
    stat = path.stat()
    return str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _version_of_code() -> str:
    root = Path(engines.__file__).parents[1]
    sources = [source for folder in _SOURCE_FOLDERS for source in sorted((root / folder).rglob("*.py"))]
    sources += [root / file for file in _SOURCE_FILES]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
