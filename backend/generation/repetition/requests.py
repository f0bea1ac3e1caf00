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
_LONGEST_REQUEST = 400


def wanted_again(request: str, replies: list[str]) -> list[str]:
    """What the reply to `request` may copy from the earlier replies."""
    # In a long message, such as a pasted text, the words above are seldom addressed to the model.
    if len(request) > _LONGEST_REQUEST:
        request = f"{request[: _LONGEST_REQUEST // 2]} {request[-_LONGEST_REQUEST // 2 :]}"
    if _ASKS_FOR_IT_AGAIN.search(request) and not _ASKS_FOR_SOMETHING_NEW.search(request):
        return replies
    # A lone quotation is something cited, where several would be dialogue.
    last = replies[-1] if replies and request.rstrip().endswith(("?", "？")) else ""
    quotations = list(_QUOTATION.finditer(last))
    # With the words that lead into it, or its own first words would not be spared.
    lead_ins = (" ".join(last[: found.start()].split()[-2:]) for found in quotations)
    return [f"{next(lead_ins)} {quotations[0][0]}"] if len(quotations) == 1 else []
