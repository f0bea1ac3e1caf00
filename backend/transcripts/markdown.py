"""The open branch of a chat, for people to read."""

import re

from markdown_it import MarkdownIt

from backend.chat.chat import Chat
from backend.chat.endings import describe_ending

_PARSER = MarkdownIt("commonmark").enable("table")
_CODE_OR_MARKUP = re.compile(r"(?P<keep>\\.|(?<!`)(`+)(?!`).+?(?<!`)\2(?!`))|<(?=[A-Za-z/!?])|!(?=\[)")


def write(chat: Chat) -> str:
    parts = [f"# {_literal(chat.title or 'New chat')}"]
    if chat.settings.system_prompt:
        parts += ["## System", _quoted(chat.settings.system_prompt)]
    for message in chat.messages:
        parts.append(f"## {message.role.title()}")
        if message.reasoning:
            parts += ["### Reasoning", _quoted(message.reasoning), "### Answer"]
        parts.append(_quoted(message.text))
        if message.model:
            parts.append(f"*{_literal(f'{message.model} · {describe_ending(message.ending)}')}*")
    return "\n\n".join(parts) + "\n"


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#&~|$]", r"\\\g<0>", " ".join(text.split()))


def _quoted(text: str) -> str:
    """A message keeps its Markdown. Inside a quote it cannot pose as a turn or leave a fence open."""
    lines = re.split(r"\r\n|\r|\n", text)
    quoted = _quote(_escape_markup(lines))
    if _has_active_markup(quoted):
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        return _quote([fence, *lines, fence])
    return quoted


def _quote(lines: list[str]) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def _escape_markup(lines: list[str]) -> list[str]:
    """Turns HTML and images into text, leaving code as it is."""
    blocks = MarkdownIt("commonmark", {"html": False}).parse("\n".join(lines))
    code = {n for b in blocks if b.map and b.type in ("fence", "code_block") for n in range(*b.map)}
    return [
        line if number in code else _CODE_OR_MARKUP.sub(lambda found: found["keep"] or "\\" + found[0], line)
        for number, line in enumerate(lines)
    ]


def _has_active_markup(markdown: str) -> bool:
    tokens = [token for block in _PARSER.parse(markdown) for token in (block, *(block.children or ()))]
    return any(token.type in ("html_block", "html_inline", "image") for token in tokens)
