"""Errors meant for the user: each message is one sentence with the cause and the way out."""


class CaesuraError(Exception):
    """Something the user can put right."""


class InvalidSettingError(CaesuraError, ValueError):
    """A keyword or a setting has a value that cannot be used."""


class NotEnoughMemoryError(CaesuraError):
    """The model, or its cache, does not fit the device."""


class DeviceError(CaesuraError):
    """The device that was asked for is not there, or does not work. Another one may."""


class CancelledError(Exception):
    """The caller asked for a download or a load to stop."""


def brief(error: BaseException) -> str:
    """Another library's error, cut down to a clause that fits inside one of our sentences."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    first_line = text.strip().partition("\n")[0]
    return first_line.partition(". ")[0].rstrip(".: ")[:200] or type(error).__name__


def out_of_memory_in_reply() -> NotEnoughMemoryError:
    return NotEnoughMemoryError(
        "Memory ran out; lower the context length, switch int8 on, or choose a smaller model."
    )


def invalid_logits() -> CaesuraError:
    return CaesuraError(
        "The model produced numbers that are not valid (NaN or infinity); "
        "change the int8 setting, download the model again, or choose another one."
    )


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception class for it.
    wordings = ("out of memory", "can't allocate memory", "not enough memory", "cannot allocate memory")
    return isinstance(error, MemoryError) or any(wording in str(error).lower() for wording in wordings)
