"""Why a model cannot run here."""

from backend.errors import CaesuraError


class CannotRunError(CaesuraError):
    """The message is the whole sentence. `label` is its few words for a row in a list of models."""

    def __init__(self, label: str, message: str) -> None:
        super().__init__(message)
        self.label = label

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        """Lets the error cross between processes, as the other errors can."""
        return type(self), (self.label, str(self))


def cannot_chat(name: str) -> CannotRunError:
    return CannotRunError(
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


def quoted(value: object) -> str:
    """A value from a model's files, cut down to fit in one line."""
    return " ".join(str(value)[:60].split())
