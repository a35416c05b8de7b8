import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fitline.inference.letters import letter_sets


@given(st.integers(1, 14).flatmap(lambda size: arrays(bool, (size, size), fill=st.nothing())))
def test_levels_share_a_letter_exactly_when_alike_and_no_letter_is_spare(drawn):
    alike = np.triu(drawn) | np.triu(drawn).T | np.eye(len(drawn), dtype=bool)
    sets = np.array(letter_sets(alike))
    assert np.array_equal(sets.T @ sets, alike)
    for spare in range(len(sets)):
        rest = np.delete(sets, spare, axis=0)
        assert not np.array_equal(rest.T @ rest, alike)
