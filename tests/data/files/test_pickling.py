import pickle

import pandas as pd
import pytest

import fitline as fl

WRITERS = {"xlsx": "to_excel", "ods": "to_excel", "parquet": "to_parquet", "feather": "to_feather"}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_pickled_fit_can_still_read_its_file(tmp_path, suffix):
    frame = pd.DataFrame({"g": pd.Categorical(list("aabb")), "x": [5, 6, 7, 9], "y": [1.0, 3, 6, 8]})
    getattr(frame, WRITERS[suffix])(path := tmp_path / f"a.{suffix}")
    rows = pickle.loads(pickle.dumps(fl.lm("y ~ g", path))).augment()
    assert rows["x"].to_list() == [5, 6, 7, 9]
    assert rows[".fitted"].to_list() == pytest.approx([2, 2, 7, 7])
