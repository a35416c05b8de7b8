"""Grouping columns are labels, whatever their type."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from helpers import assert_same_fit, refused

import fitline as fl

SLEEP = fl.dataset("sleepstudy")
FORMULA = "Reaction ~ Days + (1 | Subject)"
FIT = fl.lmer(FORMULA, SLEEP)
_NUMBER = pl.col("Subject")
TYPES = {
    "whole": _NUMBER.cast(pl.Int16),
    "huge": _NUMBER + 2**60,
    "float": _NUMBER / 10,
    "float32": (_NUMBER / 10).cast(pl.Float32),
    "text": "s" + _NUMBER.cast(str),
    "padded": "0" + _NUMBER.cast(str),
    "categorical": _NUMBER.cast(str).cast(pl.Categorical),
    "enum": _NUMBER.cast(str).cast(pl.Enum([str(number) for number in range(400, 300, -1)])),
    "date": _NUMBER.cast(pl.Date),
    "datetime": pl.lit(dt.datetime(2024, 1, 1)) + pl.duration(hours=6 * _NUMBER),
    "instant": (pl.lit(dt.datetime(2024, 1, 1)) + pl.duration(hours=_NUMBER)).dt.replace_time_zone("Europe/Berlin"),
    "duration": pl.duration(minutes=_NUMBER),
    "time": (_NUMBER * 10**9).cast(pl.Time),
}


def assert_finds_groups(fit, new, rows=slice(None)):
    found = fit.predict(new)
    assert not found["new_group"].any()
    np.testing.assert_allclose(found["fit"], FIT.fitted()[rows], 1e-7)


@pytest.mark.parametrize("name", TYPES)
def test_any_type_groups_alike_and_is_found_again(name, tmp_path):
    data = SLEEP.with_columns(Subject=TYPES[name])
    gap = data[:1].with_columns(pl.when(False).then("Subject"))
    fit = fl.lmer(FORMULA, [gap, data[:95], data[95:]])
    assert_same_fit(fit, FIT, 1e-6)
    fit.save(tmp_path / "model.json")
    loaded = fl.load(tmp_path / "model.json")
    assert loaded.random_effects().tidy().equals(fit.random_effects().tidy())
    for model in fit, loaded:
        assert_finds_groups(model, data.to_pandas())
        assert_finds_groups(model, data[:1], slice(1))
        assert model.predict(gap)["new_group"].all()
        if name != "duration":  # polars writes none
            data.write_csv(tmp_path / "new.csv")
            assert_finds_groups(model, tmp_path / "new.csv")


@pytest.mark.parametrize("fitted", [pl.Int64, pl.Float64, pl.String])
@pytest.mark.parametrize("label", [308, 308.0, "308"])
def test_a_number_is_the_same_label_in_any_type(fitted, label):
    fit = fl.lmer(FORMULA, SLEEP.cast({"Subject": fitted}))
    assert_finds_groups(fit, {"Days": 0, "Subject": label}, slice(1))


def test_a_file_may_mix_numbers_with_new_names(tmp_path):
    (tmp_path / "new.csv").write_text("Days,Subject\n0,308\n0,308.0\n0,Ann\n0,\n")
    assert FIT.predict(tmp_path / "new.csv")["new_group"].to_list() == [False, False, True, True]


def test_a_padded_label_is_found_by_its_number():
    assert_finds_groups(fl.lmer(FORMULA, SLEEP.with_columns(Subject=TYPES["padded"])), SLEEP)


def test_categories_of_numbers():
    data = SLEEP.to_pandas().assign(Subject=lambda frame: pd.Categorical(frame["Subject"]))
    assert_finds_groups(fl.lmer(FORMULA, data), SLEEP)
    assert_finds_groups(FIT, data)


def test_a_labelled_variable_is_found_by_label_or_code(tmp_path):
    labels = {"Subject": {code: f"person {code}" for code in SLEEP["Subject"].unique()[1:]}}
    pyreadstat.write_sav(SLEEP.to_pandas(), str(tmp_path / "sleep.sav"), variable_value_labels=labels)
    fit = fl.lmer(FORMULA, tmp_path / "sleep.sav")
    fit.save(tmp_path / "model.json")
    for model in fit, fl.load(tmp_path / "model.json"), FIT:
        assert_finds_groups(model, SLEEP)
        assert_finds_groups(model, tmp_path / "sleep.sav")
    assert_finds_groups(fit, {"Days": 0, "Subject": "person 309"}, slice(10, 11))


@pytest.mark.parametrize("fitter", [fl.lmer, lambda formula, data: fl.glmer(formula, data, "gamma", "log")])
def test_variants_of_a_label_are_refused_unless_kept_apart(fitter):
    data = SLEEP.with_columns(Subject=TYPES["text"])
    fit = fitter(FORMULA, data)
    with refused("Row 2", "S308", "s308"):
        fit.predict({"Days": 0, "Subject": ["s309", "S308"]})
    data[3, "Subject"] = "S308"
    with refused("differ only in case", "(row 4)", "factor(Subject)"):
        fitter(FORMULA, data)
    assert len(fitter("Reaction ~ Days + (1 | factor(Subject))", data).random_effects().tidy()) == 19


def test_numbers_that_differ_by_rounding_are_refused():
    with refused("rounding", "0.30000000000000004"):
        fl.lmer("y ~ 1 + (1 | g)", {"y": [1, 2, 4, 3, 7, 9], "g": [0.3, 0.3, 0.1 + 0.2, 1, 1, 1]})
