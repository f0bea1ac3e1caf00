"""What passages are looked up for: the user's last message, and what led up to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from backend.chat.message import Message
from backend.chat.parts import Attachment
from backend.retrieval.words import terms_of

_MOST_TERMS_OF_FOLLOW_UP = 3
_MOST_EARLIER_QUESTIONS = 3
_START_OF_REPLY = 200  # characters; it often names what "it" then stands for
_EACH_END = 2_000  # characters of a long message; the question is seldom in the middle
_POINTS_BACK = re.compile(
    r"^\W*(and|but|so|what about|how about)\b|\b(it|its|they|them|their|th[eo]se|he|him|his|she|her)\b"
    r"|\b(that|this|one|else|more|not)\W*$",
    re.IGNORECASE,
)
_WORDS_FOR_THE_WHOLE = frozenset(
    """
    attached attachment book brief briefly describe doc document documents explain file files folder gist give
    key main outline overview paper pdf points read report say says short summarise summarize summary text
    tldr whole write
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Question:
    text: str
    lead_up: str = ""  # the earlier questions that it may lean on, and the start of the last answer
    latest_documents: tuple[Attachment, ...] = ()  # what "this file" would mean
    brings_documents: bool = False  # they came with this very message

    @classmethod
    def ending(cls, messages: Sequence[Message]) -> "Question":
        """The last of `messages` asks it."""
        *earlier, last = messages
        with_documents = (message.attachments for message in reversed(messages) if message.attachments)
        return cls(_ends_of(last.text), _lead_up(earlier), next(with_documents, ()), bool(last.attachments))

    @property
    def signs_of_follow_up(self) -> int:
        """From 0 to 2. "And its price?" has both: it says little, and it points back."""
        points_back = bool(_POINTS_BACK.search(self.text)) or not terms_of(self.text)
        return _is_short(self.text) + points_back

    @property
    def is_about_the_whole(self) -> bool:
        """Whether it names nothing to look for, as "Summarise this" does. A bare "Why?" is a follow-up."""
        terms = terms_of(self.text)
        if not terms:
            return self.brings_documents or not self.lead_up
        return _WORDS_FOR_THE_WHOLE.issuperset(terms)


def _lead_up(earlier: Sequence[Message]) -> str:
    """Goes back to the last question that stood alone."""
    texts: list[str] = []
    questions = (message for message in reversed(earlier) if message.role == "user" and message.text.strip())
    for message in questions:
        texts.insert(0, _ends_of(message.text))
        if len(texts) == _MOST_EARLIER_QUESTIONS or not _is_short(texts[0]):
            break
    if texts and earlier[-1].role == "assistant":
        texts.append(earlier[-1].text[:_START_OF_REPLY])
    return "\n".join(texts)


def _is_short(text: str) -> bool:
    terms = terms_of(text)
    # Where words are not spaced, each character gives about two terms.
    weight = sum(0.25 if len(term) <= 2 and not term.isascii() else 1 for term in terms)
    return weight <= _MOST_TERMS_OF_FOLLOW_UP


def _ends_of(text: str) -> str:
    return text if len(text) <= 2 * _EACH_END else f"{text[:_EACH_END]}\n{text[-_EACH_END:]}"
