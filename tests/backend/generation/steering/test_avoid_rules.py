"""The six rules for avoided phrases, as properties of a model that babbles."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend import Chat, Finished, Reasoning, Settings, StopKeyword, StopMatcher, Text
from backend.engines.protocol import shared_length
from backend.generation.request import Continuation, Request, Turn
from backend.generation.steering.reasoning_bound import CLOSING_SENTENCE
from tests.support.babbling import ENGINES, BabblingEngine, babbler

LITERALS = st.builds(
    StopKeyword,
    st.text("ab B\néü", min_size=2, max_size=5),
    match_case=st.booleans(),
    whole_word=st.booleans(),
)
PATTERNS = st.sampled_from(["b a+b", "a(?= b)", r"\bab\b", "ba$", "a.{2,6}é"]).map(
    lambda pattern: StopKeyword(pattern, regex=True)
)
PHRASES = st.lists(LITERALS | LITERALS | PATTERNS, min_size=1, max_size=5)
SETTINGS = st.builds(
    Settings,
    avoid=PHRASES,
    temperature=st.sampled_from([0, 1]),
    top_k=st.sampled_from([1, 8]),
    seed=st.integers(0, 1000),
    max_tokens=st.integers(1, 50),
    frequency_penalty=st.sampled_from([None, 0.2]),
    reduce_repetition=st.booleans(),
)
STOPS = st.lists(st.builds(replace, LITERALS | PATTERNS, keep=st.booleans()), min_size=1, max_size=2)


def first_match(phrases, text):
    """Its start and its end, or None."""
    matcher = StopMatcher([replace(phrase, keep=False) for phrase in phrases])
    before = matcher.feed(text) + matcher.finish()
    return (len(before), len(before) + len(matcher.hit.matched)) if matcher.hit else None


def written(chosen, model=None, continuation=None):
    """The message, and its tokens."""
    request = Request(turns=(Turn("user", "Hi"),), settings=chosen, continuation=continuation)
    generation = (model or babbler()).generate(request)
    message = (continuation or Continuation()).as_message()
    for event in generation:
        message.apply(event)
    assert message.ending.error is None
    return message, generation.tokens


@settings(max_examples=150)
@given(SETTINGS, st.none() | st.integers(1, 30))
def test_1_no_phrase_is_in_the_answer_wherever_it_ends(chosen, cancel_after):
    reply = babbler().reply(Chat(settings=chosen), "Hi")
    events = []
    for event in reply:
        events.append(event)
        if len(events) == cancel_after:
            reply.cancel()

    text = reply.message.text
    assert first_match(chosen.avoid, text) is None
    assert "".join(event.text for event in events if isinstance(event, Text)) == text
    assert isinstance(events[-1], Finished) and events[-1].error is None


@settings(max_examples=60)
@given(SETTINGS, st.booleans(), st.none() | st.integers(0, 20))
def test_1_the_reasoning_is_steered_only_by_its_switch(chosen, in_reasoning, budget):
    chosen = replace(chosen, avoid_in_reasoning=in_reasoning, thinking_budget=budget, max_tokens=120)
    message, _ = written(chosen, babbler(thinks=True))
    assert first_match(chosen.avoid, message.text) is None
    if in_reasoning:
        assert (
            first_match(chosen.avoid, message.reasoning.partition(CLOSING_SENTENCE)[0].removesuffix("\n\n"))
            is None
        )
    else:
        assert message.reasoning == written(replace(chosen, avoid=()), babbler(thinks=True))[0].reasoning


@settings(max_examples=60)
@given(SETTINGS, st.sampled_from(["so a", "ab b", "é "]))
def test_1_a_continued_reply_completes_no_phrase(chosen, earlier):
    message, _ = written(chosen, continuation=Continuation(earlier))
    assert message.text.startswith(earlier)
    could_end_in_earlier = any(first_match(chosen.avoid, earlier + more) for more in ("", " b"))
    assert could_end_in_earlier or first_match(chosen.avoid, message.text) is None


@settings(max_examples=100)
@given(SETTINGS)
def test_2_and_5_it_is_the_free_reply_up_to_where_the_first_match_starts(chosen):
    free, free_tokens = written(replace(chosen, avoid=()))
    steered, tokens = written(chosen)
    match = first_match(chosen.avoid, free.text)
    if match is None:
        assert (tokens, steered.text, steered.ending.avoided) == (free_tokens, free.text, 0)
        assert steered.ending.reason == free.ending.reason
        return

    position = steered.ending.detours[0].position
    assert position <= match[0]
    assert steered.text[:position] == free.text[: min(position, len(steered.text))]
    assert tokens != free_tokens


class UndecidedEngine(BabblingEngine):
    """Every place has another likely token, so no rewind needs to go further back."""

    def logits(self):
        logits = super().logits()
        logits[self.likely] *= 0.1
        logits[self.vocabulary.encode("ü</think><|tool|></s>")] = -100
        return logits


@settings(max_examples=60)
@given(SETTINGS, LITERALS)
def test_2_it_goes_back_to_the_token_in_which_the_match_starts(chosen, phrase):
    model = babbler(UndecidedEngine)
    free, free_tokens = written(replace(chosen, avoid=()), model)
    steered, tokens = written(replace(chosen, avoid=[phrase]), model)
    match = first_match([phrase], free.text)
    if match and len(steered.ending.detours) == steered.ending.avoided == 1:
        place = shared_length(free_tokens, tokens)
        before, through = (model.vocabulary.decode(free_tokens[:end]).lstrip() for end in (place, place + 1))
        assert len(before) <= match[0] < len(through)


@settings(max_examples=40)
@given(SETTINGS, STOPS)
def test_1_no_phrase_comes_in_through_continue(chosen, stops):
    # A whole word or a pattern can match at the end of shown text, by what comes after it.
    phrases = [replace(phrase, whole_word=False) for phrase in chosen.avoid if not phrase.regex]
    model = babbler()
    chat = Chat(settings=replace(chosen, avoid=phrases, stops=[replace(stop, keep=False) for stop in stops]))
    list(model.reply(chat, "Hi"))
    for _ in range(3):
        *_, ending = model.resume(chat)
        assert ending.error is None
    assert first_match(phrases, chat.messages[-1].text) is None


@settings(max_examples=60)
@given(SETTINGS)
def test_3_tokens_that_are_taken_back_do_not_count(chosen):
    message, tokens = written(chosen)
    assert message.ending.reply_tokens == len(tokens) <= chosen.max_tokens
    assert (message.ending.reason == "length") == (len(tokens) == chosen.max_tokens)


@settings(max_examples=20)
@given(SETTINGS, st.integers(1, 12))
def test_4_the_work_is_bounded_where_every_reply_matches(chosen, length):
    model = babbler()
    everything = StopKeyword(rf"[\s\S]{{{length}}}", regex=True)
    message, _ = written(replace(chosen, avoid=[everything], max_tokens=None), model)
    assert len(message.text) < length
    assert message.ending.reason in ("no_way_round", "end_of_turn")
    assert model.engine.tokens_read < 1500


@pytest.mark.parametrize("can_crop", [True, False])
@pytest.mark.parametrize("engine_class", ENGINES)
@settings(max_examples=20)
@given(SETTINGS)
def test_5_every_kind_of_engine_writes_the_same(engine_class, can_crop, chosen):
    expected, expected_tokens = written(chosen)
    message, tokens = written(chosen, babbler(engine_class, can_crop))
    assert (tokens, message.text) == (expected_tokens, expected.text)
    assert message.ending.detours == expected.ending.detours


@settings(max_examples=60)
@given(SETTINGS)
def test_5_after_its_last_rewind_it_goes_on_like_a_reply_that_never_had_one(chosen):
    chosen = replace(chosen, temperature=0, max_tokens=40)
    model = babbler()
    request = Request(turns=(Turn("user", "Hi"),), settings=chosen)
    steered = model.generate(request)
    *_, ending = steered
    if not ending.avoided or ending.reason == "no_way_round":
        return  # no text follows a rewind

    # Each token that the model was made to write comes before this length.
    decode = model.vocabulary.decode
    texts = [decode(steered.tokens[:length]) for length in range(len(steered.tokens) + 1)]
    shown = [text.replace("<|tool|>", "").replace("</think>", "").strip("\ufffd") for text in texts]
    beyond = [at for at, text in enumerate(shown) if len(text.lstrip()) > ending.detours[-1].position]
    if not beyond:
        return

    free = babbler().generate(replace(request, settings=replace(chosen, avoid=())))
    free._writer.manuscript.put_in(steered.tokens[: beyond[0]])
    list(free)
    assert free.tokens == steered.tokens


@settings(max_examples=80)
@given(SETTINGS, STOPS)
def test_6_what_ends_first_wins_and_a_stop_keyword_on_a_tie(chosen, stops):
    free, _ = written(replace(chosen, avoid=()))
    stopped, _ = written(replace(chosen, avoid=(), stops=stops))
    both, _ = written(replace(chosen, stops=stops))
    phrase = first_match(chosen.avoid, free.text)
    keyword = first_match(stops, free.text)

    in_stopped_text = first_match(chosen.avoid, stopped.text)
    is_cut_into_phrase = keyword and in_stopped_text and in_stopped_text[1] < keyword[1]
    if keyword and (phrase is None or keyword[1] <= phrase[1]) and not is_cut_into_phrase:
        assert (both.text, both.ending.hit, both.ending.avoided) == (stopped.text, stopped.ending.hit, 0)
    elif phrase:
        assert both.ending.detours

    left = first_match(chosen.avoid, both.text)
    is_tie = both.ending.hit and both.ending.hit.keyword.keep and left and left[1] == len(both.text)
    assert left is None or is_tie


def test_the_events_are_text_reasoning_and_progress_only():
    reply = babbler(thinks=True).reply(
        Chat(settings=Settings(avoid=["ab"], avoid_in_reasoning=True, max_tokens=80)), "Hi"
    )
    kinds = {type(event).__name__ for event in reply}
    assert reply.message.ending.avoided
    assert kinds <= {"PromptProgress", Reasoning.__name__, Text.__name__, "Finished"}
