"""One model, and callers on several threads."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from backend import Chat, Finished, FinishReason, Settings, Text
from tests.support.scripted import Pause, ScriptedModel, answer


@pytest.mark.parametrize("is_continued", [False, True])
def test_a_new_reply_waits_for_the_step_that_the_last_one_is_taking(is_continued):
    pause = Pause()
    model = ScriptedModel(["one ", pause, "two"], "three")
    chat = Chat(settings=Settings(stops=["e x"]))  # so that "e " is held back
    first = model.reply(chat, "Hi")
    with ThreadPoolExecutor(2) as pool:
        events = pool.submit(list, first)
        assert pause.reached.wait(60)
        starting = pool.submit(model.resume, chat) if is_continued else pool.submit(model.reply, chat, "And?")
        with pytest.raises(TimeoutError):
            starting.result(0.2)
        pause.set()
        second = starting.result(60)
        *earlier, last = events.result(60)
    assert last.reason is FinishReason.CANCELLED
    assert "".join(event.text for event in earlier if isinstance(event, Text)) == "one "
    list(second)
    assert second.message.text == ("one three" if is_continued else "three")
    assert second.message.ending.reason is FinishReason.END_OF_TURN


def test_a_reply_that_was_left_cannot_write_into_its_own_continuation():
    model = ScriptedModel("one two", " three")
    chat = Chat()
    first = model.reply(chat, "Hi")
    while first.message.text != "one":
        next(first)
    list(model.resume(chat))
    assert [type(event) for event in first] == [Finished]
    assert first.message.text == "one three"
    assert first.message.ending.reason is FinishReason.END_OF_TURN


def test_a_real_reply_is_the_same_while_another_thread_is_iterating(smol):
    def capital():
        return answer(smol, "What is the capital of France?", temperature=0, max_tokens=8).text

    alone = capital()
    with ThreadPoolExecutor(1) as pool:
        for events_before in (1, 2, 3, 6):
            story = smol.reply(Chat(settings=Settings(temperature=0)), "Tell me a very long story. " * 20)
            for _ in range(events_before):
                next(story)
            events = pool.submit(list, story)
            assert capital() == alone
            assert events.result(60)[-1].reason is FinishReason.CANCELLED
