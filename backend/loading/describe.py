"""The second step of a load: all that can be known of a model without reading its weights."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from backend.architectures.architecture import Architecture, UnsupportedModelError
from backend.architectures.describe import describe as architecture_of
from backend.catalog.judgement.quantised import quantisation_of
from backend.loading.folder_files import FolderFiles
from backend.weights.checkpoint import Checkpoint

_UNLIMITED_CONTEXT = 1 << 20  # tokens, for a config that names no limit


class ModelFiles(Protocol):
    """A folder in transformers' layout, or a GGUF file."""

    weight_paths: list[Path]

    def config(self) -> Any: ...

    def tokenizer(self) -> Any: ...

    def generation_config(self) -> dict[str, Any]: ...

    def open_checkpoint(self) -> AbstractContextManager[Checkpoint]:
        """For the fast engines. Raises `UnsupportedModelError` if they cannot read such files."""

    def read_network(self, config: Any, **options: Any) -> Any:
        """For the reference engine. The options and the result are those of `from_pretrained`."""


@dataclass(frozen=True)
class ModelDescription:
    name: str
    files: ModelFiles
    config: Any  # transformers' own
    architecture: Architecture | None = None  # None if only the reference engine can run the model
    unsupported_because: str = ""  # why it is None

    @property
    def text_config(self) -> Any:
        """Of the language model alone, in a model that also sees or hears."""
        return self.config.get_text_config(decoder=True)

    @property
    def quantisation(self) -> str | None:
        """The method by which another tool quantised its safetensors files."""
        return quantisation_of(self.config.to_dict())

    @property
    def file_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.files.weight_paths)

    @property
    def longest_context(self) -> int:
        text_config = self.text_config
        rope = getattr(text_config, "rope_parameters", None) or {}
        # Beyond its original length LongRoPE encodes every position anew, which would spoil the cache.
        if rope.get("rope_type") == "longrope" and rope.get("original_max_position_embeddings"):
            return int(rope["original_max_position_embeddings"])

        for field in ("max_position_embeddings", "max_seq_len"):
            limit = getattr(text_config, field, None)
            if isinstance(limit, int) and limit > 0:
                return limit
        return _UNLIMITED_CONTEXT


def describe(path: Path, name: str) -> ModelDescription:
    files = _files_at(path, name)
    config = files.config()
    choose_attention(config)
    try:
        architecture = architecture_of(config.to_dict())
        with files.open_checkpoint() as checkpoint:
            checkpoint.check(architecture)
    except UnsupportedModelError as reason:
        return ModelDescription(name, files, config, unsupported_because=str(reason))
    return ModelDescription(name, files, config, architecture)


def choose_attention(config: Any) -> None:
    """Overrides the config's own choice, which can be a kernel that transformers would fetch and run."""
    # In some releases of transformers, only eager attention applies a cap on the scores.
    has_score_cap = getattr(config, "attn_logit_softcapping", None)
    config._attn_implementation = "eager" if has_score_cap else None


def _files_at(path: Path, name: str) -> ModelFiles:
    if not path.is_file():
        return FolderFiles(path, name)
    from backend.loading.gguf.files import GgufFiles  # brings the gguf package, which others do without

    return GgufFiles(path, name)
