import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import assert_same_fit, refused, words

import fitline as fl

SCALE = Path(__file__).parents[2] / "fixtures" / "scale-labels.sav"
FRAME = pd.DataFrame({"g": [1.0, 2, 3, 9] * 3, "y": np.arange(12.0) ** 2 % 7})
LABELS = {1: "low", 2: "mid", 3: "high", 9: "refused"}


@pytest.fixture
def save(tmp_path):
    def save(labels=LABELS, measure="unknown", frame=FRAME):
        path = tmp_path / "a.sav"
        pyreadstat.write_sav(frame, path, variable_value_labels={"g": labels}, variable_measure={"g": measure})
        return path

    return save


def test_a_scale_is_numeric_with_a_note():
    fit = fl.lm("score ~ rating", SCALE)
    assert fit.coef["rating"] == pytest.approx(0.99)
    assert "factor(rating)" in words(fit.summary())
    assert "value labels" not in words(fl.lm("score ~ as.numeric(rating)", SCALE).summary())


def test_codes_that_share_a_label_stay_apart():
    terms = list(fl.lm("score ~ factor(rating)", SCALE).coef)[1:]
    assert terms == [f"factor(rating){level}" for level in (". (2)", ". (3)", ". (4)", "high")]


def test_unknown_measure_is_a_factor_in_the_order_of_its_codes(save):
    for data in save(), fl.read(save()):
        assert list(fl.lm("y ~ g", data).coef)[1:] == ["gmid", "ghigh", "grefused"]


@pytest.mark.parametrize("measure", ["unknown", "scale", "nominal"])
def test_as_numeric_gives_the_codes(save, measure):
    path = save({1: "10", 2: "20", 3: "30", 9: "40"}, measure)
    fit, plain = fl.lm("y ~ as.numeric(g)", path), fl.lm("y ~ g", FRAME)
    assert_same_fit(fit, plain)
    for new in path, FRAME:
        np.testing.assert_allclose(fit.predict(new)["fit"], plain.predict(FRAME)["fit"])


@pytest.mark.parametrize("mark", [9, "refused"])
def test_na_matches_codes_and_labels(save, mark):
    assert fl.read(save(), na=mark)["g"].to_list()[:4] == ["low", "mid", "high", None]
    assert fl.read(save(measure="scale"), na=mark)["g"].to_list()[:4] == [1, 2, 3, None]


def test_a_code_listed_as_missing_needs_no_label(save):
    assert fl.read(save({1: "low", 2: "mid", 3: "high"}), na=9)["g"].to_list()[:4] == ["low", "mid", "high", None]


def test_text_codes_have_labels_too(save):
    path = save({"m": "male", "f": "female"}, frame=FRAME.assign(g=["m", "f"] * 6))
    assert list(fl.lm("y ~ g", path).coef)[1:] == ["gmale"]


@pytest.mark.parametrize("formula", ["y ~ factor(g)", "y ~ g + factor(g)"])
def test_new_rows_and_saved_models_find_a_level_by_its_code(save, formula, tmp_path):
    path = save(measure="scale")
    fit, means = fl.lm(formula, path), FRAME.groupby("g")["y"].transform("mean")
    assert "factor(g)high" in fit.coef
    fit.save(tmp_path / "model.json")
    for model in fit, fl.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit)):
        for new in path, FRAME, fl.read(path):
            np.testing.assert_allclose(model.predict(new)["fit"], means)
    np.testing.assert_allclose(fit.means("g").tidy()["estimate"], means[:4])


def test_a_label_that_is_another_levels_code_is_not_mixed_up_with_it(save):
    fit = fl.lm("y ~ g", save({1: "2", 2: "3", 3: "4", 9: "5"}))
    with refused("'1'"):
        fit.predict({"g": [1, 2]})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("term", ["g", "factor(g)"])
@pytest.mark.parametrize("fewer", [{}, {"g": {1: "low"}}])
def test_a_code_labelled_in_only_one_file_does_not_become_two_levels(tmp_path, order, term, fewer):
    frame = pd.DataFrame({"g": [1.0, 1, 2, 2], "y": [1.0, 3, 6, 8]})
    paths = [str(tmp_path / "all.sav"), str(tmp_path / "fewer.sav")]
    pyreadstat.write_sav(frame, paths[0], variable_value_labels={"g": {1: "low", 2: "high"}})
    pyreadstat.write_sav(frame, paths[1], variable_value_labels=fewer)
    assert dict(fl.lm("y ~ g", [paths[0], paths[0]]).coef) == pytest.approx({"(Intercept)": 2, "ghigh": 5})
    with pytest.raises(fl.DataError, match="in one file and none in another"):
        fl.lm(f"y ~ {term}", paths[::order])
