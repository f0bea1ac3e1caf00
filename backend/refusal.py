"""Why a model cannot run here."""

from backend.errors import CaesuraError, NotEnoughMemoryError, WayOut

GGUF_REMEDY = "use its safetensors version, or run it in llama.cpp or Ollama and add that as a server."
_LONGEST_QUOTE = 60  # characters


class CannotRunError(CaesuraError):
    """The message is the whole sentence. `label` is its few words for a row in a list of models."""

    def __init__(self, label: str, message: str) -> None:
        super().__init__(message)
        self.label = label

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        """Without it, pickling would call the constructor with the message alone."""
        return type(self), (self.label, str(self))


class NotAChatModelError(CannotRunError):
    """It was never meant to write text, so a list of models leaves it out."""


def cannot_chat(name: str) -> NotAChatModelError:
    return NotAChatModelError(
        "Not a chat model",
        f"{name} is not a causal language model, so it cannot write replies; "
        "choose a chat or text-generation model.",
    )


def damaged(name: str, fault: str) -> CannotRunError:
    """`fault` completes "as …"."""
    return CannotRunError("Damaged", f"{name} could not be loaded, as {fault}; download it again.")


def lacks_weights(name: str, tensor: str) -> CannotRunError:
    return CannotRunError(
        "Lacks weights",
        f"{name} lacks weights that writing text needs, such as {tensor}; choose another model.",
    )


def wrong_shape(name: str, tensor: str) -> CannotRunError:
    return CannotRunError(
        "Wrong config",
        f"{name} could not be loaded, as its config gives {tensor} another size than it has; "
        "restore its own config, or choose another model.",
    )


def impossible_value(name: str, field: str, value: object) -> CannotRunError:
    return CannotRunError(
        "Impossible sizes",
        f"{name} gives {quoted(field)} as {quoted(value)}, which no real model has; "
        "correct that, or choose another model.",
    )


def unreadable_field(name: str, field: str, is_missing: bool) -> CannotRunError:
    """Of a GGUF file's metadata."""
    if is_missing:
        fault = f"without {field}, which Caesura needs"
    else:
        fault = f"that gives {field} in a form that Caesura does not read"
    return CannotRunError("Unsupported metadata", f"{name} is a GGUF file {fault}; {GGUF_REMEDY}")


def too_large(name: str, needed: int, room: int, fits_in_int8: bool) -> NotEnoughMemoryError:
    """For the memory that is free now, in bytes."""
    advice = "switch int8 on" if fits_in_int8 else "close other programs or choose a smaller model"
    return NotEnoughMemoryError(
        f"{name} needs {needed / 1e9:.1f} GB of memory and {room / 1e9:.1f} GB is free; {advice}.",
        way_out=WayOut.USE_INT8 if fits_in_int8 else None,
    )


def quoted(value: object) -> str:
    """A value from a model's files, cut down to fit in one line."""
    return " ".join(str(value)[:_LONGEST_QUOTE].split())
