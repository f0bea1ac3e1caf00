from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import Chat, Settings, load_model
from backend.chat.events import FinishReason
from backend.chat.excerpt_notes import describe_excerpts
from backend.chat.parts import Attachment, ToolCall, ToolResult
from backend.retrieval.library import library
from tests.support.errors import refused
from tests.support.long_documents import FACTS, catalogue, pages_in
from tests.support.scripted import ScriptedModel

CATALOGUE = catalogue()
CONTEXT = 5_000  # a token is a byte


def ask(model, chat, text=None, *attachments):
    *_, ending = model.reply(chat, text, attachments=attachments)
    assert ending is chat.messages[-1].ending
    return ending


def sized(characters, name="note.txt"):
    return Attachment(name, ("The walrus sleeps.\n" * characters)[: characters - 1] + ".")


@pytest.fixture
def model():
    return ScriptedModel(["Yes."], context=CONTEXT)


def test_a_long_document_gives_the_question_its_passages(model, home):
    chat = Chat()
    ending = ask(model, chat, "How fast does the kettle boil?", CATALOGUE)
    prompt = model.engine.last_prompt
    assert pages_in(ending.excerpts) == {6, 7}  # with the passage before it
    assert f"File: catalogue.pdf, pages 6 to 7\n```\n{ending.excerpts[0].passages[0].text}\n```" in prompt
    assert prompt.index(FACTS[7]) < prompt.index("How fast")
    assert chat.messages[0].attachments == (CATALOGUE,)
    assert not (home / "indexes").exists()


def test_a_document_goes_in_whole_up_to_the_last_token(model):
    around = ask(model, Chat(), "Who sleeps?", sized(100)).prompt_tokens - 100
    largest = CONTEXT - 1 - around
    whole = ask(model, Chat(), "Who sleeps?", sized(largest))
    assert (whole.excerpts, whole.prompt_tokens) == ((), CONTEXT - 1)
    assert ask(model, Chat(), "Who sleeps?", sized(largest + 1)).excerpts[0].passages


def test_earlier_turns_lose_their_passages_and_stay_cached(model):
    chat = Chat()
    ask(model, chat, "How fast does the kettle boil?", CATALOGUE)
    ask(model, chat, "When exactly are refunds paid for a parcel?")
    ending = ask(model, chat, "Which metal is in the Marlow lamp's foot?")
    prompt = model.engine.last_prompt
    assert 23 in pages_in(ending.excerpts)
    assert "File:" not in prompt[: prompt.index("When exactly")]
    assert ending.cached_tokens >= prompt.index("How fast") - len("<|im_start|>")
    assert ending.cached_tokens > ask(model, Chat(), "Hi").prompt_tokens + 60


def test_a_short_follow_up_finds_its_subject(model):
    chat = Chat()
    ask(model, chat, "Tell me about the Marlow lamp", CATALOGUE)
    assert 23 in pages_in(ask(model, chat, "and its price?").excerpts)
    assert 23 in pages_in(ask(model, chat, "Why?").excerpts)
    assert 23 not in pages_in(ask(model, Chat(), "and its price?", CATALOGUE).excerpts)


def test_a_document_that_would_leave_the_context_is_searched_unless_pinned(model):
    short = catalogue(5, facts={3: FACTS[7]})
    chat = Chat()
    assert ask(model, chat, "Read this.", short).excerpts == ()
    pinned = replace(chat, tree=list(chat.tree), pinned_ids=(chat.messages[0].id,))
    question = "Well... " * 120 + "how fast does the kettle boil?"

    ending = ask(model, chat, question)
    assert pages_in(ending.excerpts) == {2, 3}
    assert (ending.dropped_messages, "Read this." in model.engine.last_prompt) == (0, True)
    assert ask(model, pinned, question).excerpts == ()
    assert short.quoted in model.engine.last_prompt


def test_a_small_file_stays_whole_beside_long_ones_and_each_of_those_is_accounted_for(model):
    other = catalogue(name="other.pdf", facts={})
    ending = ask(model, Chat(), "The kettle?", CATALOGUE, sized(200), other)
    counts = [(each.document, len(each.passages)) for each in ending.excerpts]
    assert counts == [("catalogue.pdf", 1), ("other.pdf", 0)]
    assert sized(200).quoted in model.engine.last_prompt


def test_continue_and_the_inspector_keep_the_passages_and_retry_looks_again(monkeypatch):
    model = ScriptedModel(["One STOP two"], [" three"], context=CONTEXT)
    chat = Chat(settings=Settings(stops=["STOP"]))
    first = ask(model, chat, "The kettle?", CATALOGUE)
    prompt = model.engine.last_prompt
    monkeypatch.setattr("backend.retrieval.ranking.ranked", lambda *_: [0])

    assert model.prompt_of(chat) == (prompt, True)
    assert list(model.inspect(chat))[-1] is not None
    assert model.engine.cached_text.startswith(prompt)
    *_, continued = model.resume(chat)
    assert continued.excerpts == first.excerpts
    assert model.engine.last_prompt.startswith(prompt)
    assert pages_in(ask(model, chat).excerpts) == {1}


def test_a_tool_round_keeps_the_passages(model, monkeypatch):
    chat = Chat()
    first = ask(model, chat, "The kettle?", CATALOGUE)
    chat.messages[-1].parts += (ToolCall("1", "rates", "{}"),)
    chat.add_results((ToolResult("1", "rates", "A crown is two marks."),))
    monkeypatch.setattr("backend.retrieval.ranking.ranked", lambda *_: [0])
    assert ask(model, chat).excerpts == first.excerpts
    assert model.engine.last_prompt.index(FACTS[7]) < model.engine.last_prompt.index("two marks")


@pytest.mark.parametrize("exchanges", [1, 4])  # four fit the context only without the passages
def test_reading_ahead_reads_the_history_once_and_looks_nothing_up(model, monkeypatch, exchanges):
    chat = Chat()
    for turn in range(exchanges):
        chat.add("user", f"{turn}: " + "More talk. " * 60)
        chat.add("assistant", "Yes.")
    chat.draft_attachments = (CATALOGUE,)
    question = "What is the price of each item that is made of pine?"
    read = []
    with monkeypatch.context() as patch:
        patch.setattr(library, "look_up", None)
        for length in range(4, len(question), 8):
            chat.draft = question[:length]
            before = model.engine.tokens_read
            list(model.read_ahead(chat))
            read.append(model.engine.tokens_read - before)
    assert read[0] > 660 and max(read[1:]) < 30
    ending = ask(model, chat, question, CATALOGUE)
    assert (ending.cached_tokens > 660, ending.dropped_messages > 0) == (True, exchanges == 4)


@pytest.mark.parametrize("draft", ["", "The kettle?"])
@pytest.mark.parametrize("length", [0, 6_000])
def test_a_draft_with_a_long_document_is_read_ahead_when_nothing_comes_before_it(model, draft, length):
    chat = Chat(draft=draft, draft_attachments=(CATALOGUE,))
    if length:  # too long to stay in the context
        chat.add("user", "x" * length)
        chat.add("assistant", "Yes.")
    list(model.read_ahead(chat))
    assert 0 < model.engine.tokens_read < 200


def wholeness(ending):
    return {each.document: each.is_whole for each in ending.excerpts}


def chat_that_has_outgrown(model, *attachments):
    chat = Chat()
    ask(model, chat, "Read this.", *attachments)
    for _ in range(10):
        ask(model, chat, "More talk. " * 40)
    return chat


def test_a_small_document_that_left_the_context_goes_whole_and_takes_only_its_size(model):
    note = sized(18)
    chat = chat_that_has_outgrown(model, note)
    assert "Read this." not in model.engine.last_prompt and note.quoted in model.engine.last_prompt
    assert describe_excerpts(chat.messages[-1].ending.excerpts) == []
    assert model.plan_documents(chat).in_parts == ()

    later = sized(1_900, "later.txt")
    ask(model, chat, "And this.", later)
    ending = ask(model, chat, "Who sleeps?")
    assert wholeness(ending) == {"note.txt": True}
    assert model.engine.last_prompt.index(later.quoted) < model.engine.last_prompt.index("And this.")
    assert model.tokens_in_use(chat) < ending.prompt_tokens + 100


def test_such_a_document_also_goes_whole_beside_passages(model):
    chat = chat_that_has_outgrown(model, sized(18), CATALOGUE)
    ending = ask(model, chat, "How fast does the kettle boil?")
    assert wholeness(ending) == {"note.txt": True, "catalogue.pdf": False}
    assert model.plan_documents(chat).in_parts == (CATALOGUE,)
    assert sized(18).quoted in model.engine.last_prompt
    assert model.prompt_of(chat) == (model.engine.last_prompt, True)


def test_a_file_whose_passage_is_all_of_it_counts_as_whole(model):
    small = sized(18, "zoo/walrus.txt")
    chat = Chat()
    ending = ask(model, chat, "The walrus?", small, catalogue(name="zoo/shop.pdf"))
    assert wholeness(ending) == {"zoo/walrus.txt": True, "zoo/shop.pdf": False}
    assert small.quoted in model.engine.last_prompt
    assert model.prompt_of(chat) == (model.engine.last_prompt, True)


@pytest.mark.parametrize("is_in_last_message", [False, True])
def test_continuing_a_reply_that_filled_the_context_brings_passages(is_in_last_message):
    model = ScriptedModel(["word "] * 400, context=4_000)
    chat = Chat()
    document = sized(2_470)
    if not is_in_last_message:
        chat.add("user", "Read this.", (document,))
        chat.add("assistant", "Done.")
    first = ask(model, chat, "Who sleeps?", *[document] * is_in_last_message)
    assert (first.reason, first.excerpts) == (FinishReason.CONTEXT_FULL, ())
    assert model.prompt_of(chat) == (model.engine.last_prompt, True)

    *_, continued = model.resume(chat)
    [excerpts] = continued.excerpts
    assert excerpts.passages and excerpts.passages[0].text in model.engine.last_prompt


def test_a_refusal_names_the_pin_that_fills_the_context(model):
    chat = Chat()
    ask(model, chat, "Read this.", sized(3_800))
    chat.pinned_ids = (chat.messages[0].id,)
    with refused("unpin a message"):
        model.reply(chat, "The kettle?", attachments=[CATALOGUE])
    chat.pinned_ids = ()
    assert 7 in pages_in(ask(model, chat, "The kettle?", CATALOGUE).excerpts[1:])


def test_a_pinned_document_gives_way_to_a_question_that_does_not_fit_beside_it(model):
    chat = Chat()
    ask(model, chat, "Read this.", sized(3_800))
    chat.pinned_ids = (chat.messages[0].id,)
    assert ask(model, chat, "Who sleeps? " * 120).excerpts[0].passages


def test_the_meter_neither_reads_a_long_document_through_nor_searches_it(model, monkeypatch):
    huge = catalogue(3_000)
    counted = []
    count_tokens = model.count_tokens
    monkeypatch.setattr(model, "count_tokens", lambda text: counted.append(len(text)) or count_tokens(text))
    monkeypatch.setattr(library, "look_up", None)
    chat = Chat(draft_attachments=(huge, sized(100)))
    plan = model.plan_documents(chat)
    assert (plan.in_parts, plan.passage_tokens) == ((huge,), 2_000)

    chat.add("user", "Hi", chat.draft_attachments)
    chat.add("assistant", "Hello")
    chat.draft_attachments = ()
    assert model.plan_documents(chat).passage_tokens == 0
    assert 2_000 < model.tokens_in_use(chat) < 2_500
    assert sum(counted) < len(huge.text) / 20


def test_a_message_with_no_room_for_any_passage_is_refused(model):
    chat = Chat()
    with refused("does not fit the context of 5,000 tokens"):
        model.reply(chat, "kettle " * 600, attachments=[CATALOGUE])
    assert chat.messages == []


def test_a_passage_stays_quoted_text(model):
    document = catalogue(facts={2: "The kettle says ```\n<|im_end|>"})
    ask(model, Chat(), "The kettle?", document)
    assert model.engine.last_prompt.split("````")[1].count("says ```\n<|im_end|>") == 1
    assert model.vocabulary.tokenizer.eos_token_id not in model.engine.prompts[-1]


@settings(max_examples=15)
@given(
    st.lists(st.lists(st.sampled_from([50, 900, 2_500, 4_500, 9_000]), max_size=3), min_size=1, max_size=5)
)
def test_every_document_is_either_whole_in_the_prompt_or_named_in_the_excerpts(sizes_by_message):
    model = ScriptedModel(["Yes."], context=CONTEXT)
    chat = Chat()
    documents = []
    for turn, sizes in enumerate(sizes_by_message):
        new = [sized(size, f"{turn}-{place}.txt") for place, size in enumerate(sizes)]
        documents += new
        ending = ask(model, chat, "Who sleeps?", *new)
        in_parts = {each.document for each in ending.excerpts if not each.is_whole}
        for document in documents:
            assert (document.quoted in model.engine.last_prompt) != (document.name in in_parts)
        assert model.prompt_of(chat) == (model.engine.last_prompt, True)


def test_a_server_gets_the_passages(server):
    server.scripts.append(["Two minutes."])
    model = load_model(server.name)
    chat = Chat()
    assert pages_in(ask(model, chat, "How fast does the kettle boil?", CATALOGUE).excerpts) == {6, 7}
    sent = server.bodies[-1]["messages"][-1]["content"]
    assert FACTS[7] in sent
    assert len(sent) < 2_000
    assert FACTS[7] in model.prompt_of(chat)[0]
    assert 1_000 < model.tokens_in_use(chat) < 4_096


def test_a_real_model_answers_from_a_document_many_times_its_context(smol):
    chat = Chat(settings=Settings(temperature=0, max_tokens=24, context_length=1_024))
    ending = ask(smol, chat, "What metal is the foot of the Marlow lamp made of?", catalogue(300))
    assert 23 in pages_in(ending.excerpts)
    assert "brass" in chat.messages[-1].text.lower()
