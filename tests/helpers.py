import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitline as fl

R = json.loads((Path(__file__).parent / "reference" / "r.json").read_text())


def assert_columns(frame, expected, rtol=1e-9):
    for name, values in expected.items():
        found = [None if value is pd.NA else value for value in frame[name].to_list()]
        if any(isinstance(value, str) for value in values):
            assert found == list(values)
        else:
            tolerance = max(rtol, 1e-7) if name == "p_value" else rtol  # a tail magnifies its statistic's rounding
            np.testing.assert_allclose(np.array(found, float), np.array(values, float), tolerance, err_msg=name)


def assert_same_fit(first, second, rtol=1e-10):
    assert_columns(first.tidy(), {name: second.tidy()[name].to_list() for name in ("estimate", "std_error")}, rtol)


def assert_prints(result, lines):
    printed = [line.split() for line in str(result).splitlines()]
    assert [line for line in lines if line.split() and line.split() not in printed] == []


def words(result):
    """The printed text on one line, since notes are folded."""
    return " ".join(str(result).split())


@contextmanager
def refused(*parts):
    with pytest.raises(fl.FitlineError) as caught:
        yield
    assert [part for part in parts if part not in str(caught.value)] == [], str(caught.value)


def noise(rows, predictors=1):
    """Unrelated normal columns: y, and x0, x1 and so on."""
    names = ["y", *(f"x{at}" for at in range(predictors))]
    return dict(zip(names, np.random.default_rng(0).normal(size=(len(names), rows)), strict=True))
