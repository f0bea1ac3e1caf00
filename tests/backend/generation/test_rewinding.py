"""A running generation goes back, or has tokens put in."""

import zlib

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from backend import Chat, Finished, Message, Retracted, Settings, StopKeyword, Text
from backend.generation.request import Continuation, Request, Turn
from backend.generation.sampling import Sampler, apply_penalty
from tests.support.scripted import ScriptedEngine, ScriptedModel, answer


class BabblingEngine(ScriptedEngine):
    """Its logits follow from all that its cache holds, so a wrong cache gives another reply."""

    def __init__(self, vocabulary, scripts, can_crop):
        super().__init__(vocabulary, [""], can_crop)
        self.likely = vocabulary.encode("aab  é</think><|tool|>")

    def logits(self):
        chance = np.random.default_rng(zlib.crc32(np.array(self.tokens).tobytes()))
        logits = np.full(len(self.vocabulary.tokenizer), -100, np.float32)
        logits[self.likely] = chance.normal(size=len(self.likely))
        logits[self.vocabulary.encode("a ")] += 1
        return logits


class DraftCheckingEngine(BabblingEngine):
    def extend_scoring_each(self, tokens):
        return [self.extend([token]) for token in tokens]


class SamplingEngine(BabblingEngine):
    """Keeps its logits, as a GPU does."""

    def feed(self, tokens):
        self.kept = self.extend(tokens)

    def sample(self, penalties, draw):
        for penalty in penalties:
            apply_penalty(self.kept, penalty)
        sampler = Sampler(Settings())
        sampler.next_draw = lambda: draw
        return sampler(self.kept)


ENGINES = [BabblingEngine, DraftCheckingEngine, SamplingEngine]
SETTINGS = st.builds(
    Settings,
    temperature=st.sampled_from([0, 1]),
    top_k=st.just(8),
    seed=st.integers(0, 1000),
    max_tokens=st.just(40),
    frequency_penalty=st.sampled_from([None, 0.2]),
    reduce_repetition=st.booleans(),
    stops=st.sampled_from(
        [
            (),
            ["ab a"],
            ["a bbb"],
            ["<|tool|>"],
            [StopKeyword("b", whole_word=True)],
            [StopKeyword("b a+b", regex=True)],
        ]
    ),
)
CONTINUATIONS = st.sampled_from(
    [None, Continuation(text="so a"), Continuation(reasoning="hm"), Continuation("b a", "hm")]
)


def babbler(engine_class=BabblingEngine, can_crop=True):
    return ScriptedModel(context=300, engine_class=engine_class, can_crop=can_crop)


def ask(continuation=None, **values):
    return Request(turns=(Turn("user", "Hi"),), settings=Settings(**values), continuation=continuation)


def outcome(generation, after_event=lambda: None, start=None):
    """What a caller that applies the events ends up with."""
    message = (start or Continuation()).as_message()
    for event in generation:
        message.apply(event)
        if not generation.ending:
            after_event()
    ending = message.ending
    assert ending.error is None
    return generation.tokens, message.reasoning, message.text, ending.reason, ending.hit, ending.reply_tokens


@pytest.mark.parametrize("can_crop", [True, False])
@pytest.mark.parametrize("engine_class", ENGINES)
@settings(max_examples=25)
@given(SETTINGS, CONTINUATIONS, st.lists(st.tuples(st.integers(1, 40), st.integers(0, 40)), max_size=4))
@example(Settings(temperature=1, top_k=8, seed=1, max_tokens=40), None, [(20, 20), (30, 3), (38, 1)])
def test_a_reply_that_is_rewound_comes_out_the_same(engine_class, can_crop, chosen, start, plan):
    request = Request(turns=(Turn("user", "Hi"),), settings=chosen, continuation=start)
    expected = outcome(babbler().generate(request), start=start)

    generation = babbler(engine_class, can_crop).generate(request)
    rewinds = list(plan)

    def rewind_when_due():
        length = len(generation.tokens)
        if rewinds and length >= rewinds[0][0]:
            _, distance = rewinds.pop(0)
            generation.rewind(max(0, length - distance))

    assert outcome(generation, rewind_when_due, start) == expected


@pytest.mark.parametrize("engine_class", ENGINES)
@settings(max_examples=15)
@given(SETTINGS, st.integers(0, 40))
def test_putting_in_what_it_would_have_written_changes_nothing(engine_class, chosen, count):
    request = Request(turns=(Turn("user", "Hi"),), settings=chosen)
    expected = outcome(babbler().generate(request))

    generation = babbler(engine_class).generate(request)
    generation.insert(expected[0][:count])
    assert outcome(generation) == expected


def test_tokens_that_are_put_in_reach_the_model_the_grammar_and_the_stop_rule():
    model = babbler()
    generation = model.generate(ask(stops=["END"]))
    generation.insert(model.engine.vocabulary.encode("<think>END</think>Yes END."))
    _, reasoning, text, reason, *_ = outcome(generation)
    assert (reasoning, text, reason) == ("END", "Yes ", "keyword")
    assert "assistant\n<think>END</think>Yes EN" in model.engine.vocabulary.decode(model.engine.tokens)


def until_text(generation, text):
    """Iterates until this much more text has come."""
    message = Message(role="assistant")
    while message.text != text:
        message.apply(next(generation))


def test_shown_text_that_is_rewound_is_retracted():
    model = babbler()
    encode = model.engine.vocabulary.encode
    generation = model.generate(ask())
    generation.insert(encode("one two"))
    until_text(generation, "one t")
    generation.rewind(4)
    generation.insert(encode("3</s>"))
    *events, ending = generation
    assert events == [Retracted(), Text("one "), Text("3")]
    assert (ending.reason, ending.reply_tokens) == ("end_of_turn", 5)


def test_a_rewind_to_the_present_length_only_drops_what_waits_to_be_put_in():
    model = babbler()
    encode = model.engine.vocabulary.encode
    generation = model.generate(ask(stops=["aab"]))
    generation.insert(encode("xaaa"))
    until_text(generation, "xa")
    generation.insert(encode("<|tool|>"))
    generation.rewind(4)
    generation.insert(encode("y</s>"))
    assert list(generation)[:-1] == [Text("aay")]


def test_a_rewind_keeps_to_the_keywords_that_each_token_met():
    model = babbler()
    encode = model.engine.vocabulary.encode
    generation = model.generate(ask())
    generation.insert(encode("one two"))
    until_text(generation, "one t")
    generation.set_stops((StopKeyword("one"),))
    generation.rewind(4)
    generation.insert(encode("or one."))
    assert outcome(generation)[2:4] == ("one or ", "keyword")


@pytest.mark.parametrize("can_crop", [True, False])
def test_a_rewind_to_a_mark_reads_one_token(can_crop):
    model = babbler(can_crop=can_crop)
    encode = model.engine.vocabulary.encode
    generation = model.generate(ask())
    generation.insert(encode("one two three"))
    until_text(generation, "one two")
    length = generation.mark()
    until_text(generation, " thr")

    generation.rewind(length)
    generation.insert(encode("</s>"))
    before = model.engine.tokens_read
    list(generation)
    assert model.engine.tokens_read - before == 1


def test_only_a_running_generation_can_go_back_and_only_within_itself():
    generation = babbler().generate(ask(max_tokens=3))
    with pytest.raises(ValueError, match="cannot rewind"):
        generation.rewind(1)
    assert isinstance(list(generation)[-1], Finished)
    with pytest.raises(RuntimeError, match="has ended"):
        generation.rewind(0)


def test_a_request_gives_the_reply_that_a_chat_would_get():
    values = {"temperature": 1, "seed": 5, "max_tokens": 30}
    assert (
        outcome(babbler().generate(ask(**values)))[2]
        == answer(babbler(), chat=Chat(settings=Settings(**values))).text
    )


def test_a_real_model_writes_the_same_after_a_rewind(smol):
    request = ask(seed=3, temperature=1, max_tokens=16, reduce_repetition=True, frequency_penalty=0.2)
    expected = outcome(smol.generate(request))

    generation = smol.generate(request)
    while len(generation.tokens) < 6:
        next(generation)
    generation.rewind(2)
    assert outcome(generation) == expected
