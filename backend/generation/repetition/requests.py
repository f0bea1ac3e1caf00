"""Tells from the user's message when the assistant is meant to repeat itself."""

import re

from backend.generation.repetition.complaints import complaints_in, without_complaints

_ASKS_FOR_IT_AGAIN = re.compile(
    r"\b(say|show|give|send|write|read|quote|list|print|spell|paste|what|which|who)\b[^.?!]*"
    r"\b(again|once more|one more time|exactly)\b"
    r"|\b(repeat|word for word|verbatim|remind me|recap|summari[sz]e|the same (\w+ )?but"
    r"|(change|replace|fix|correct|edit|revise|shorten|proofread) (it|that|this|the|your)"
    r"|repite|répète|répétez|wiederhol\w*|ripeti|repita|повтори\w*)\b"
    r"|再说一遍|重复|もう一度|다시",
    re.IGNORECASE,
)
_ASKS_FOR_SOMETHING_NEW = re.compile(
    r"\b(try|not|never|stop|without|\w+n['’]t)\s+(\w+\s+){0,3}(again|repeat)"
    r"|\b(different\w*|another|own words)\b",
    re.IGNORECASE,
)
_ASKS_TO_WORK_ON_IT = re.compile(
    r"\b(use|put|keep|copy|include|add|format|translate|explain|mean|means|meant|like|love)\b", re.IGNORECASE
)
_QUOTATION = re.compile(r'"[^"\n]+"|“[^”\n]+”|«[^»\n]+»|「[^」\n]+」')
_LONGEST_REQUEST = 400  # characters
_LEAD_IN_WORDS = 2


def addressed_part(message: str) -> str:
    """In the middle of a long message, such as a pasted text, words are seldom addressed to the model."""
    if len(message) <= _LONGEST_REQUEST:
        return message
    half = _LONGEST_REQUEST // 2
    return f"{message[:half]} {message[-half:]}"


def wants_all_again(request: str) -> bool:
    """Whether the reply to `request` may copy from all the earlier replies."""
    request = without_complaints(addressed_part(request))
    return bool(_ASKS_FOR_IT_AGAIN.search(request)) and not _ASKS_FOR_SOMETHING_NEW.search(request)


def has_use_for_quoted_words(message: str) -> bool:
    """Whether the message seems to bring a text in order to work on it."""
    is_pasted_text = len(message) > _LONGEST_REQUEST
    return is_pasted_text or bool(_ASKS_TO_WORK_ON_IT.search(message) or _ASKS_FOR_IT_AGAIN.search(message))


def quotation_asked_about(request: str, last_reply: str) -> str:
    """One quotation is something cited, which a question may be about. Several would be dialogue."""
    is_question = request.rstrip().endswith(("?", "？"))
    quotations = list(_QUOTATION.finditer(last_reply))
    if not is_question or len(quotations) != 1 or complaints_in(addressed_part(request)):
        return ""

    # A word is spared together with the two before it, so the quotation's first words need a lead-in.
    quotation = quotations[0]
    lead_in = " ".join(last_reply[: quotation.start()].split()[-_LEAD_IN_WORDS:])
    return f"{lead_in} {quotation[0]}"
