"""Chats with every field in use."""

from hypothesis import strategies as st

from backend import Chat, Finished, FinishReason, Settings, StopKeyword
from backend.chat.message import Attachment
from backend.stops.keyword import StopHit

_KEYWORDS = st.builds(StopKeyword, st.text(min_size=1).map("k".__add__), st.booleans(), enabled=st.booleans())
_SETTINGS = st.builds(
    Settings,
    system_prompt=st.text(),
    stops=st.lists(_KEYWORDS, max_size=3),
    reduce_repetition=st.booleans(),
    temperature=st.none() | st.floats(0, 2),
    seed=st.none() | st.integers(0, 2**63 - 1),
)
_FILES = st.lists(st.builds(Attachment, st.text(), st.text()), max_size=1).map(tuple)
_ENDINGS = st.builds(
    Finished,
    reason=st.sampled_from(FinishReason),
    hit=st.none() | st.builds(StopHit, _KEYWORDS, st.text()),
    tokens_per_second=st.none() | st.floats(0, 1e3),
)


@st.composite
def chats(draw):
    chat = Chat(
        settings=draw(_SETTINGS),
        draft=draw(st.text()),
        draft_attachments=draw(_FILES),
        pinned=draw(st.booleans()),
    )
    for role in draw(st.lists(st.sampled_from(["user", "assistant"]), max_size=6)):
        if chat.tree and draw(st.booleans()):
            chat.rewind(draw(st.sampled_from(chat.tree)))
        message = chat.add(role, draw(st.text()), draw(_FILES))
        if role == "assistant":
            message.model = draw(st.text())
            message.reasoning = draw(st.text())
            message.settings = draw(_SETTINGS)
            message.ending = draw(st.none() | _ENDINGS)
    return chat
