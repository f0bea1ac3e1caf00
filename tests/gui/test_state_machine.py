"""Any order of sending, editing, retrying, deleting, undoing, switching and reopening.

The window, its chats and the store are checked against a plain model, in which a deleted message
is only marked as such.
"""

from dataclasses import dataclass, field
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from gui.views.transcript.message import MessageView
from tests.support.window import stored_chats

PICK = st.integers(0, 5)


def picked(choices, number):
    return choices[number % len(choices)]


@dataclass(eq=False)
class Node:
    role: str
    text: str
    real_parent: "Node | None"
    deleted_by: "PlainDeletion | None" = None

    @property
    def parent(self):
        node = self.real_parent
        while node and node.deleted_by:
            node = node.real_parent
        return node

    @property
    def path(self):
        return [*(self.parent.path if self.parent else []), self]


@dataclass(eq=False)
class PlainDeletion:
    chat: "PlainChat"
    node: Node
    is_version: bool
    notice_topic: str


@dataclass(eq=False)
class PlainChat:
    id: str
    nodes: list = field(default_factory=list)
    end: Node | None = None
    draft: str = ""

    @property
    def present(self):
        return [node for node in self.nodes if not node.deleted_by]

    @property
    def branch(self):
        return self.end.path if self.end else []

    def add(self, role, text):
        self.end = Node(role, text, self.end)
        self.nodes.append(self.end)

    def versions_of(self, node):
        return [other for other in self.present if other.parent is node.parent]

    def at_and_below(self, node):
        return [other for other in self.present if node in other.path]


def texts(messages):
    return [message.text for message in messages]


def paths_in(chat):
    paths = {None: ()}
    for message in chat.tree:
        paths[message.id] = (*paths[message.parent_id], message.text)
    return sorted(paths[message.id] for message in chat.tree)


class Chatting(RuleBasedStateMachine):
    def __init__(self, start_app):
        super().__init__()
        self.start_app = start_app
        self.numbers = count()
        self.app = start_app("")
        self.chat = PlainChat(self.state.chats.current.id)
        self.chats = [self.chat]
        self.undoable = []

    @property
    def state(self):
        return self.app.state

    def new_text(self, role):
        return f"{role} {next(self.numbers)}"

    def message(self, node):
        return self.state.chats.current.messages[self.chat.branch.index(node)]

    def get_reply(self, ask, to):
        """`to` is the message before the reply. The model refuses unless that is the user's."""
        text = self.new_text("reply")
        self.app.model.engine.scripts = [text]
        ask()
        self.app.until(lambda: not self.state.replies.active)
        if to and to.role == "user":
            self.chat.end = to
            self.chat.add("assistant", text)

    def accept_open_branch(self, *candidates):
        """Where several branches would do, the one that is open must be among them."""
        shown = texts(self.state.chats.current.messages)
        matching = [node for node in candidates if texts(node.path) == shown]
        assert matching, shown
        self.chat.end = matching[0]

    @initialize()
    def begin(self):
        self.send()
        self.send()

    @rule()
    def send(self):
        text = self.new_text("question")
        self.chat.add("user", text)
        self.chat.draft = ""
        self.get_reply(lambda: self.app.type("Message", text), to=self.chat.end)

    def leave_a_draft(self):
        self.chat.draft = self.new_text("draft")
        self.app.type("Message", self.chat.draft, enter=False)

    @precondition(lambda self: any(node.role == "assistant" for node in self.chat.branch))
    @rule(number=PICK)
    def retry(self, number):
        node = picked([node for node in self.chat.branch if node.role == "assistant"], number)
        self.get_reply(lambda: self.state.replies.retry(self.message(node)), to=node.parent)

    @precondition(lambda self: self.chat.end)
    @rule(number=PICK, ask_again=st.booleans())
    def edit(self, number, ask_again):
        branch = self.chat.branch
        node = picked(branch, number)
        message = self.message(node)
        text = self.new_text("edit")
        self.chat.end = node.parent
        self.chat.add(node.role, text)
        if ask_again and node.role == "user":
            self.get_reply(lambda: self.state.edits.save(message, text, True), to=self.chat.end)
            return
        self.state.edits.save(message, text, False)
        for later in branch[branch.index(node) + 1 :]:
            self.chat.add(later.role, later.text)

    @precondition(lambda self: self.chat.end)
    @rule(number=PICK)
    def delete(self, number):
        chat = self.chat
        node = picked(chat.branch, number)
        others = [other for other in chat.versions_of(node) if other is not node]
        self.state.edits.delete(self.message(node))
        deletion = PlainDeletion(chat, node, bool(others), list(self.state.notices.showing)[-1])
        self.undoable.append(deletion)
        for gone in chat.at_and_below(node) if others else [node]:
            gone.deleted_by = deletion
        if others:
            self.accept_open_branch(*(below for other in others for below in chat.at_and_below(other)))
        elif chat.end is node:
            chat.end = node.parent

    @precondition(lambda self: self.undoable)
    @rule(number=PICK)
    def undo(self, number):
        deletion = picked(self.undoable, number)
        chat = self.chat = deletion.chat
        needed = {deletion}
        above = deletion.node.real_parent
        while above and above.deleted_by:
            if above.deleted_by.is_version:
                needed.add(above.deleted_by)
            above = above.real_parent
        notices = self.state.notices
        notices.act(notices.showing[deletion.notice_topic])
        if len(needed) > 1:
            self.app.click("Restore both")
        self.undoable = [other for other in self.undoable if other not in needed]
        for node in chat.nodes:
            if node.deleted_by in needed:
                node.deleted_by = None
        restored = [below for each in needed for below in chat.at_and_below(each.node)]
        self.accept_open_branch(*filter(None, [chat.end]), *restored)

    @precondition(lambda self: len(self.chat.branch) > 1)
    @rule(place=PICK, retry=st.none() | PICK, order=st.lists(PICK, min_size=2, max_size=2))
    def delete_two_neighbours_and_undo(self, place, retry, order):
        """The hardest case, which single steps seldom add up to."""
        place %= len(self.chat.branch) - 1
        self.delete(place)
        self.delete(place)
        if retry is not None and any(node.role == "assistant" for node in self.chat.branch):
            self.retry(retry)
        for number in order:
            if self.undoable:
                self.undo(number)
                self.the_window_and_the_store_hold_what_the_plain_model_does()

    @precondition(lambda self: any(len(self.chat.versions_of(node)) > 1 for node in self.chat.branch))
    @rule(number=PICK, version=PICK)
    def switch_version(self, number, version):
        node = picked([node for node in self.chat.branch if len(self.chat.versions_of(node)) > 1], number)
        versions = self.state.chats.current.alternatives(self.message(node))
        assert sorted(texts(versions)) == sorted(texts(self.chat.versions_of(node)))
        chosen = picked(versions, version)
        self.state.chats.select_branch(chosen)
        same = [other for other in self.chat.versions_of(node) if other.text == chosen.text]
        self.accept_open_branch(*(below for other in same for below in self.chat.at_and_below(other)))

    @rule(number=PICK)
    def switch_chat(self, number):
        self.leave_a_draft()
        if len(self.chats) == 1:
            self.app.click("New chat")
            self.chat = PlainChat(self.state.chats.current.id)
            self.chats.append(self.chat)
            self.send()
        else:
            self.chat = picked(self.chats, number)
            self.state.chats.open(self.chat.id)

    @rule()
    def reopen(self):
        self.app = self.start_app("")
        self.undoable.clear()

    @invariant()
    def the_window_and_the_store_hold_what_the_plain_model_does(self):
        self.state.saver.flush()
        stored = {chat.id: chat for chat in stored_chats()}
        assert stored.keys() == {plain.id for plain in self.chats}
        for plain in self.chats:
            for chat in (stored[plain.id], self.state.chats.find(plain.id)):
                assert paths_in(chat) == sorted(tuple(texts(node.path)) for node in plain.present)
                assert texts(chat.messages) == texts(plain.branch)
                assert chat.draft == plain.draft
        assert self.state.chats.current.id == self.chat.id
        assert self.app.draft() == self.chat.draft

    @invariant()
    def the_transcript_shows_the_open_branch_and_nothing_is_hidden_beyond_its_end(self):
        assert not [node for node in self.chat.present if node.parent is self.chat.end]
        self.app.until(lambda: self.shown()[-3:] == texts(self.chat.branch)[-3:])

    def shown(self):
        views = [view for view in self.app.window.findChildren(MessageView) if view.isVisible()]
        return [view.text.toPlainText() for view in sorted(views, key=MessageView.y)]


def test_any_order_of_work_matches_a_plain_model(scripted, tmp_path, monkeypatch):
    homes = (tmp_path / f"home {number}" for number in count())

    def in_a_new_home():
        monkeypatch.setenv("CAESURA_HOME", str(next(homes)))
        return Chatting(scripted)

    limits = settings(max_examples=15, stateful_step_count=15, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(in_a_new_home, settings=limits)
