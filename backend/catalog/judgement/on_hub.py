"""Judges a model by the hub's summary of its repository, which has only a few fields of its config."""

from dataclasses import replace
from typing import Any

from backend.architectures.other_kinds import GGUF_IMAGE_ENCODER
from backend.catalog.judgement.folders import confirm_files, judge_config
from backend.catalog.judgement.gguf_files import check_architecture
from backend.catalog.judgement.outlook import Outlook, rough_outlook
from backend.weights.folder import has_weight_files


def files_of(summary: dict[str, Any]) -> list[str]:
    return [file["rfilename"] for file in summary.get("siblings") or []]


def parameters_of(summary: dict[str, Any]) -> int:
    """Of its safetensors weights, or 0."""
    return int((summary.get("safetensors") or {}).get("total") or 0)


def is_gguf_repository(summary: dict[str, Any]) -> bool:
    files = files_of(summary)
    if has_weight_files(files):
        return False
    return bool(summary.get("gguf")) or any(file.lower().endswith(".gguf") for file in files)


def judge_summary(summary: dict[str, Any], name: str, config: dict[str, Any] | None = None) -> Outlook:
    """Never certain: it shows neither tensors nor tokenizer. `config` is the whole one, if at hand."""
    if is_gguf_repository(summary):
        return judge_gguf_summary(summary, name)

    config = config or summary.get("config") or {}
    outlook = rough_outlook(parameters_of(summary))
    if "model_type" in config or "auto_map" in config:
        outlook = judge_config(config, name, parameters_of(summary))
    files = files_of(summary)
    if files:
        confirm_files(files, name)
    return replace(outlook, is_certain=False)


def judge_gguf_summary(summary: dict[str, Any], name: str) -> Outlook:
    """Never certain: only the file's own header names its tokenizer and its experts."""
    gguf = summary.get("gguf") or {}
    architecture = gguf.get("architecture")
    # The hub may have summed up a companion file in place of the model.
    if architecture in (None, GGUF_IMAGE_ENCODER):
        return Outlook(is_certain=False)
    check_architecture(str(architecture), name)
    return rough_outlook(int(gguf.get("total") or 0))
