"""Why a request failed, and how each of the two families of APIs spells that."""

from typing import Any

from backend.errors import brief

HUNG_UP = 499  # nginx's status for a client that left; only the record of the request shows it
TOO_LONG = "context_length_exceeded"
CANNOT_SEE = "model_cannot_see"
_LONGEST_QUOTE = 100  # characters

_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ANTHROPIC_TYPES = _OPENAI_TYPES | {404: "not_found_error", 413: "request_too_large"}


class ApiError(Exception):
    """`param` is the field at fault, and `code` is for a program to branch on."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        param: str | None = None,
        code: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.param = param
        self.code = code
        self.headers = headers

    def for_openai(self) -> dict[str, Any]:
        usual_type = "invalid_request_error" if self.status < 500 else "server_error"
        kind = _OPENAI_TYPES.get(self.status, usual_type)
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    def for_anthropic(self) -> dict[str, Any]:
        usual_type = "invalid_request_error" if self.status < 500 else "api_error"
        kind = _ANTHROPIC_TYPES.get(self.status, usual_type)
        # This shape has no code. Its clients look for these words, and then shorten the conversation.
        message = f"prompt is too long: {self}" if self.code == TOO_LONG else str(self)
        return {"type": "error", "error": {"type": kind, "message": message}}


def hung_up() -> ApiError:
    return ApiError(HUNG_UP, "The client hung up.")


def model_unloaded() -> ApiError:
    return ApiError(503, "The model was unloaded or replaced; send the request again.", code="model_unloaded")


def no_model() -> ApiError:
    return ApiError(503, "No model is loaded; load one, or name one from /v1/models.", code="no_model")


def cannot_see(model_name: str, why: str) -> ApiError:
    message = f"{model_name} cannot see pictures; name a model that can, or send only text. {why}"
    return ApiError(400, message.strip(), code=CANNOT_SEE)


def unexpected(error: Exception) -> str:
    return f"The request failed ({brief(error)}); try again, or choose another model."


def quoted(text: str) -> str:
    """A client's own words, for an error's message."""
    return f"“{text[:_LONGEST_QUOTE]}”"
