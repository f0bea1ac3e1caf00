import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.engines.picture_steps import picture_step
from backend.engines.picture_tokens import (
    Grid,
    LookAhead,
    PictureToken,
    Tile,
    as_numbers,
    from_numbers,
    rope_shift,
    steps_of,
)
from backend.engines.protocol import shared_length
from backend.generation.speculation.lookup import Lookup

PLACEHOLDER = 9


def picture(digest, length, **options):
    tile = Tile(digest, length, lambda _: np.zeros((length, 1, 4), np.float32), **options)
    return [PictureToken(PLACEHOLDER, tile, index) for index in range(length)]


def test_a_token_equals_only_the_same_place_in_the_same_picture():
    first, second = picture("cat", 2)
    assert int(first) == PLACEHOLDER
    assert {first} == {picture("cat", 2)[0]}
    for other in (second, picture("dog", 2)[0], PLACEHOLDER):
        assert first != other
        assert other != first
        assert [other] != [first]


def test_stored_tokens_come_back_as_far_as_the_prompt_has_their_pictures():
    cached = [1, *picture("cat", 3), 2, *picture("dog", 3), 3]
    numbers = np.array(as_numbers(cached), np.int64).tolist()
    assert from_numbers(numbers, cached) == cached

    prompt = [1, *picture("cat", 3), 2, *picture("fox", 3), 3]
    restored = from_numbers(numbers, prompt)
    assert shared_length(restored, prompt) == 5
    assert restored[1] is prompt[1]


@given(
    st.lists(st.tuples(st.sampled_from([None, *LookAhead]), st.integers(1, 9)), max_size=6), st.integers(1, 7)
)
def test_steps_hold_one_tile_and_one_that_looks_ahead_whole(runs, most):
    tokens = []
    for number, (look_ahead, length) in enumerate(runs):
        tokens += [5] * length if look_ahead is None else picture(str(number), length, look_ahead=look_ahead)

    steps = list(steps_of(tokens, most))
    assert [token for step in steps for token in step] == tokens
    for step in steps:
        tiles = {token.tile for token in step if isinstance(token, PictureToken)}
        assert len(tiles) <= 1
        if tiles and (tile := tiles.pop()).look_ahead:
            assert len(step) == tile.length
        else:
            assert len(step) <= most


def test_half_of_a_picture_that_looks_ahead_is_no_step():
    with pytest.raises(ValueError, match="to its end"):
        picture_step(picture("cat", 4, look_ahead=LookAhead.EVERYWHERE)[:2])


def test_text_after_a_grid_goes_on_from_its_longer_side():
    tokens = [5, *picture("cat", 6, grid=Grid(2, 3, (1, 1, 1))), 5]
    assert rope_shift(tokens) == -3
    offsets = picture_step(tokens).offsets_by_axis().tolist()
    assert offsets[:3] == [[0, 0, 0], [1, 1, 1], [1, 1, 2]]
    assert offsets[-2:] == [[1, 2, 3], [4, 4, 4]]


def test_prompt_lookup_never_guesses_a_picture():
    lookup = Lookup([1, 2, 3, 4, 5, *picture("cat", 4), 1, 2, 3])
    lookup.accept(4)
    assert lookup.guess([0] * 4) == [5]
