import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, refused
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from test_contract import DATA

import fitline as fl
from fitline.sklearn import Regressor

ROWS = DATA.drop_nulls()
X, Y = ROWS.select("x", "z").to_numpy(), ROWS["y"].to_numpy()


@pytest.mark.filterwarnings("ignore")  # its data have more columns than rows, and it skips checks of other arrays
def test_check_estimator():
    assert [one["check_name"] for one in check_estimator(Regressor(), on_fail=None) if one["status"] == "failed"] == []


def test_a_pipeline_gives_least_squares():
    ours = make_pipeline(StandardScaler(), Regressor()).fit(X, Y, regressor__sample_weight=ROWS["w"].to_numpy())
    np.testing.assert_allclose(ours.predict(X), LinearRegression().fit(X, Y, ROWS["w"]).predict(X))


@pytest.mark.parametrize("frame", [ROWS.drop("y"), ROWS.drop("y").to_pandas()])
def test_cross_validation_agrees_on_frames(frame):
    formula, groups = "log(y) ~ ns(x, 3) + g", ROWS["site"].to_numpy() % 4
    predicted = cross_val_predict(Regressor(formula), frame, Y, groups=groups, cv=LeaveOneGroupOut())
    ours = fl.lm(formula, ROWS).cross_validate("all", groups)
    assert_columns(ours.tidy(), {"mae": [np.abs(Y - predicted).mean()]})


def test_a_grid_searches_kinds_and_options():
    grid = [{"kind": ["ridge"], "penalty": [0.01, 1e5]}, {"kind": ["pcr"], "components": [1]}]
    search = GridSearchCV(Regressor("~ x0 + x1"), grid, cv=3, error_score="raise").fit(X, Y)
    assert search.best_params_ == {"kind": "ridge", "penalty": 0.01}
    assert clone(search.best_estimator_).get_params()["penalty"] == 0.01
    assert search.best_estimator_.model_.glance()["penalty"][0] == 0.01


@pytest.mark.parametrize(
    ("formula", "kind", "options"),
    [
        ("y ~ x + (1 | g)", "lmer", {}),
        ("y ~ a * x^b", "nls", {"start": {"a": 3}}),
        ("y ~ s(x)", "gam", {"family": "gamma", "link": "log"}),
        ("y ~ x + g", "tree", {"cp": 0.01, "weights": "w"}),
    ],
)
def test_each_kind_predicts_as_its_function_does(formula, kind, options):
    expected = getattr(fl, kind)(formula, ROWS, **options).predict(ROWS)["fit"]
    np.testing.assert_allclose(Regressor(formula, kind, **options).fit(ROWS).predict(ROWS), expected)


def test_refusals():
    with refused("lm takes no 'penalty'"):
        Regressor(penalty=1).fit(X, Y)
    with refused("scale of y"):
        Regressor("log(y / x0) ~ x1").fit(X, Y)
    with pytest.warns(fl.FitlineWarning, match="7 rows"):
        Regressor("x ~ y").fit(DATA.select("y"), DATA["x"])


def test_fitline_does_not_import_it():
    subprocess.run([sys.executable, "-c", "import sys, fitline.cli; assert 'sklearn' not in sys.modules"], check=True)


@pytest.mark.parametrize("frame", [pl.DataFrame, lambda columns: pl.DataFrame(columns).to_pandas()])
def test_new_rows_need_not_have_the_response(frame):
    data = frame({"x": [1.0, 2, 3, 4], "height": [3.0, 5, 7, 9]})
    found = Regressor("height ~ x").fit(data)
    assert list(found.feature_names_in_) == ["x"]
    assert found.predict(frame({"x": [5.0]})) == pytest.approx([11])
    assert found.predict(data) == pytest.approx([3, 5, 7, 9])
