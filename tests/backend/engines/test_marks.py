from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.engines.marks import Marks
from backend.weights.memory import FEWEST_MARKS, MOST_MARK_BYTES, MOST_MARKS


class State(NamedTuple):
    size: int


def add(marks, lengths, passing=False, size=1):
    for length in lengths:
        marks.add(length, lambda: State(size), passing)


def lengths_of(marks, longest=20_000):
    return [length for length in range(longest) if length in marks]


def turn_at(start):
    """The start and the end of a message, the start of the reply, and the last token."""
    return [start, start + 30, start + 35, start + 36]


def test_many_passing_marks_push_out_only_each_other():
    marks = Marks()
    add(marks, turn_at(100))
    add(marks, range(200, 300), passing=True)
    assert lengths_of(marks) == [*turn_at(100), 298, 299]


def test_a_passing_mark_is_made_to_last_without_a_second_copy():
    marks = Marks()
    add(marks, [10], passing=True)
    marks.add(10, pytest.fail)
    marks.add(10, pytest.fail, passing=True)
    add(marks, [20, 30, 40], passing=True)
    assert lengths_of(marks) == [10, 30, 40]


def test_a_long_chat_keeps_the_marks_of_its_last_turn_and_some_far_back():
    marks = Marks()
    for start in range(500, 15_500, 500):
        add(marks, turn_at(start))
        add(marks, [start + 100, start + 200], passing=True)
    assert set(turn_at(15_000)) <= set(lengths_of(marks))
    assert marks.nearest(14_000) > 0


def test_a_state_of_any_size_keeps_a_few_marks_that_follow_the_chat():
    marks = Marks()
    for start in range(500, 15_500, 500):
        add(marks, turn_at(start), size=MOST_MARK_BYTES)
        add(marks, [start + 100, start + 200], passing=True, size=MOST_MARK_BYTES)
        assert marks.nearest(start + 35) >= start + 30
    assert len(lengths_of(marks)) == FEWEST_MARKS


def test_only_a_lack_of_memory_is_passed_over():
    def fail(error):
        raise error

    marks = Marks()
    marks.add(5, lambda: fail(MemoryError()))
    assert marks.nearest(9) == 0
    with pytest.raises(KeyError):
        marks.add(5, lambda: fail(KeyError()))


def test_a_copy_goes_its_own_way():
    marks = Marks()
    add(marks, [5])
    add(marks, [10], passing=True)
    copy = marks.copy()
    marks.drop_after(0)
    add(copy, [20, 30], passing=True)
    assert lengths_of(marks) == []
    assert lengths_of(copy) == [5, 20, 30]


@given(
    st.lists(st.tuples(st.integers(-20, 30), st.booleans()), max_size=40),
    st.sampled_from([1, MOST_MARK_BYTES // 5, 2 * MOST_MARK_BYTES]),
)
def test_the_bounds_always_hold(moves, size):
    marks = Marks()
    length = 0
    for distance, passing in moves:
        length = max(0, length + distance)
        marks.drop_after(length)
        add(marks, [length], passing, size)
        kept = lengths_of(marks, length + 21)
        assert len(kept) <= MOST_MARKS
        assert marks.size == len(kept) * size <= max(MOST_MARK_BYTES, FEWEST_MARKS * size)
        assert marks.nearest(length + 20) == max(kept, default=0) <= length
