"""A model's files, in either of the two forms that they come in."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import transformers

from backend.engines.checkpoint import Checkpoint, open_checkpoint
from backend.errors import CaesuraError
from backend.models.folder import LOCAL_ONLY, read_json, weight_files
from backend.models.gguf.header import parts_of, read_header


class FolderFiles:
    label = ""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name
        self.weight_paths = [folder / file for file in weight_files(folder, name)]

    def config(self) -> Any:
        stored, name = read_json(self._folder / "config.json", self._name), self._name
        if stored.get("model_type") in transformers.CONFIG_MAPPING:
            return transformers.AutoConfig.from_pretrained(self._folder, **LOCAL_ONLY)
        if "auto_map" in stored:
            raise CaesuraError(
                f"{name} needs code from its own repository, which Caesura never runs; choose another model."
            )
        raise CaesuraError(
            f"{name} is of a kind that transformers {transformers.__version__} does not know "
            f"({stored.get('model_type')}); update transformers, or choose another model."
        )

    def tokenizer(self) -> Any:
        return transformers.AutoTokenizer.from_pretrained(self._folder, **LOCAL_ONLY)

    def generation_config(self) -> dict[str, Any]:
        path = self._folder / "generation_config.json"
        return read_json(path, self._name) if path.is_file() else {}

    def open_checkpoint(self) -> AbstractContextManager[Checkpoint]:
        return open_checkpoint(self.weight_paths)

    def read_network(self, config: Any, **options: Any) -> Any:
        read = transformers.AutoModelForCausalLM.from_pretrained
        return read(self._folder, config=deepcopy(config), **options, **LOCAL_ONLY)


class GgufFiles:
    """The gguf package is imported only for such a model."""

    def __init__(self, path: Path, name: str) -> None:
        self._header, self._name = read_header(path), name
        self.weight_paths = parts_of(path)

    def config(self) -> Any:
        from backend.models.gguf.config import read_config

        return read_config(self._header, self._name)

    def tokenizer(self) -> Any:
        from backend.models.gguf.tokenizer import read_tokenizer

        return read_tokenizer(self._header, self._name)

    def generation_config(self) -> dict[str, Any]:
        from backend.models.gguf.config import generation_config

        return generation_config(self._header)

    @contextmanager
    def open_checkpoint(self) -> Iterator[Checkpoint]:
        yield Checkpoint([self._tensors()])

    def read_network(self, config: Any, **options: Any) -> Any:
        tensors, kind = self._tensors(), transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
        weights = {name: tensors.get_tensor(name) for name in tensors.keys()}  # noqa: SIM118
        return kind.from_pretrained(None, config=deepcopy(config), state_dict=weights, **options)

    def _tensors(self) -> Any:
        from backend.models.gguf.tensors import GgufTensors

        return GgufTensors(self._header)


ModelFiles = FolderFiles | GgufFiles


def files_at(path: Path, name: str) -> ModelFiles:
    return GgufFiles(path, name) if path.is_file() else FolderFiles(path, name)
