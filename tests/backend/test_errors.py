import copy
import pickle

import pytest

from backend import CaesuraError
from backend.errors import InvalidSettingError, NotEnoughMemoryError, WayOut


def test_an_error_is_its_sentence_and_needs_no_way_out():
    error = CaesuraError("It broke; mend it.")
    assert str(error) == "It broke; mend it."
    assert error.args == ("It broke; mend it.",)
    assert error.way_out is None


@pytest.mark.parametrize("kind", [CaesuraError, InvalidSettingError, NotEnoughMemoryError])
@pytest.mark.parametrize("way_out", [None, *WayOut])
def test_the_way_out_crosses_between_processes(kind, way_out):
    error = kind("It broke; mend it.", way_out=way_out)
    for same in (pickle.loads(pickle.dumps(error)), copy.copy(error)):
        assert type(same) is kind
        assert same.args == error.args
        assert same.way_out is way_out
