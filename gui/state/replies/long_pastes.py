"""Offers to turn a long paste into an attached file, which keeps the message itself readable."""

import re
from functools import partial
from itertools import count

from backend.chat.message import Attachment
from backend.files import well_formed
from gui.state.chats.chats import Chats
from gui.state.notices import Notice, Notices
from gui.state.replies.draft import MOST_FILES, Draft

LONG_PASTE = 10_000  # characters
_TOPIC = "pasted"
_ATTACH = "Attach as a file"


class LongPastes:
    def __init__(self, chats: Chats, draft: Draft, notices: Notices) -> None:
        self._chats = chats
        self._draft = draft
        self._notices = notices
        self._in_draft = ""  # the paste that is on offer, if it went into the message box
        chats.draft_edited.connect(self._withdraw_if_gone)
        chats.draft_replaced.connect(self._withdraw_if_gone)

    def offer(self, pasted: str, is_in_draft: bool) -> None:
        from backend.documents.limits import MAX_TEXT_MEGABYTES

        self._in_draft = ""
        limit = MAX_TEXT_MEGABYTES * 1_000_000
        if len(pasted) > limit or len(well_formed(pasted).encode()) > limit:
            text = f"That text is over the limit of {MAX_TEXT_MEGABYTES} MB; paste a part of it."
            self._notices.show_here(Notice(_TOPIC, text, is_error=True))
            return
        pasted = re.sub("\r\n?|\u2029", "\n", well_formed(pasted))  # as the message box has it
        if is_in_draft:
            self._in_draft = pasted
            text = f"That is a long text ({len(pasted):,} characters)."
        else:
            text = f"That text ({len(pasted):,} characters) is too long for the message box."
        attach = partial(self._attach, pasted)
        self._notices.show_here(Notice(_TOPIC, text, False, _ATTACH, attach, stays=True))

    def _attach(self, pasted: str) -> None:
        chat = self._chats.current
        if len(chat.draft_attachments) >= MOST_FILES:
            text = f"A message takes {MOST_FILES} files; remove one first."
            self._notices.show_here(Notice(_TOPIC, text, True, _ATTACH, partial(self._attach, pasted)))
            return
        taken = {file.name for file in chat.draft_attachments}
        names = ("Pasted text" if number == 1 else f"Pasted text {number}" for number in count(1))
        self._draft.add_file(Attachment(next(name for name in names if name not in taken), pasted))
        if self._in_draft:
            before, _, after = chat.draft.rpartition(pasted)
            self._chats.set_draft(before + after)
            self._chats.draft_replaced.emit()

    def _withdraw_if_gone(self) -> None:
        """Once the paste has been sent or changed, there is nothing to take out of the draft."""
        chat = self._chats.current
        offer = self._notices.showing.get(_TOPIC)
        if offer and offer.chat_id == chat.id and self._in_draft not in chat.draft:
            self._notices.dismiss(_TOPIC)
