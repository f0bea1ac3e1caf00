"""Tells from the user's message when the assistant is meant to repeat itself."""

import re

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
_QUOTATION = re.compile(r'"[^"\n]+"|“[^”\n]+”|«[^»\n]+»|「[^」\n]+」')
_LONGEST_REQUEST = 400  # characters
_LEAD_IN_WORDS = 2


def wanted_again(request: str, replies: list[str]) -> list[str]:
    """What the reply to `request` may copy from the earlier replies."""
    # In the middle of a long message, such as a pasted text, such words are seldom addressed to the model.
    if len(request) > _LONGEST_REQUEST:
        half = _LONGEST_REQUEST // 2
        request = f"{request[:half]} {request[-half:]}"

    if _ASKS_FOR_IT_AGAIN.search(request) and not _ASKS_FOR_SOMETHING_NEW.search(request):
        return replies
    is_question = request.rstrip().endswith(("?", "？"))
    if is_question and replies:
        return _lone_quotation(replies[-1])
    return []


def _lone_quotation(reply: str) -> list[str]:
    """One quotation is something cited, which a question may be about. Several would be dialogue."""
    quotations = list(_QUOTATION.finditer(reply))
    if len(quotations) != 1:
        return []

    # A word is spared together with the two before it, so the quotation's first words need a lead-in.
    quotation = quotations[0]
    lead_in = " ".join(reply[: quotation.start()].split()[-_LEAD_IN_WORDS:])
    return [f"{lead_in} {quotation[0]}"]
