"""A fit with a subset is the fit to those rows, which keep their numbers."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.cli import command

AIR, PENGUINS = fl.dataset("airquality"), fl.dataset("penguins")
FROM_R = json.loads((Path(__file__).parents[1] / "reference" / "habits.json").read_text())["subsets"]
SUBSET, KEPT = "Month != 6 & Wind < 15", AIR.filter(pl.col("Month") != 6, pl.col("Wind") < 15)
KINDS = {
    "lm": ("Ozone ~ poly(Temp, 2) + factor(Month)", {"weights": "1/Wind"}),
    "glm": ("Ozone ~ Temp", {"family": "quasipoisson"}),
    "nls": ("Ozone ~ a * exp(b * Temp)", {}),
    "rlm": ("Ozone ~ Temp", {}),
    "ridge": ("Ozone ~ Temp + Wind", {}),
    "pcr": ("Ozone ~ Temp + Wind", {}),
    "gls": ("Ozone ~ Temp", {"ar1": "Day", "groups": "Month"}),
    "sma": ("Ozone ~ Temp", {}),
    "deming": ("Ozone ~ Temp", {}),
    "lmer": ("Ozone ~ Temp + (1 | Month)", {}),
    "glmer": ("Ozone ~ Wind + (1 | Month)", {"family": "poisson"}),
    "gam": ("Ozone ~ s(Temp)", {}),
    "tree": ("Ozone ~ Temp + Wind", {}),
}


class Again:
    def __iter__(self):
        return (AIR[start : start + 30] for start in range(0, len(AIR), 30))


def in_a_file(folder):
    AIR.write_csv(folder / "air.csv")
    return folder / "air.csv"


def in_dask(_):
    return pytest.importorskip("dask.dataframe").from_pandas(AIR.to_pandas(), npartitions=3)


@pytest.mark.parametrize("subset", FROM_R)
@pytest.mark.parametrize("data", [lambda _: AIR, lambda _: Again(), lambda _: iter(Again()), in_a_file, in_dask])
def test_rows_are_those_that_r_chooses(subset, data, tmp_path):
    fit = fl.lm("Ozone ~ Temp + factor(Month)", data(tmp_path), subset=subset)
    assert fit.coef == pytest.approx(FROM_R[subset], rel=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_fits_saves_and_validates_the_chosen_rows(kind, tmp_path):
    formula, options = KINDS[kind]
    fit, alone = getattr(fl, kind)(formula, AIR, subset=SUBSET, **options), getattr(fl, kind)(formula, KEPT, **options)
    assert fit.tidy()["estimate"].to_list() == pytest.approx(alone.tidy()["estimate"].to_list(), rel=1e-6)
    assert len(fit.fitted()) == len(AIR)
    assert fit.fitted().drop_nulls().to_list() == pytest.approx(alone.fitted().drop_nulls().to_list(), rel=1e-6)
    assert fit.cross_validate(3).tidy()["rmse"][0] == pytest.approx(alone.cross_validate(3).tidy()["rmse"][0], rel=1e-5)
    fit.save(tmp_path / "fit.json")
    loaded = fl.load(tmp_path / "fit.json")
    assert loaded._fit.options()["subset"] == SUBSET
    assert f"keeps {len(KEPT)} of 153 rows" in repr(loaded)


def test_groups_and_the_notes_of_lm_by():
    fits = fl.lm_by("Ozone ~ center(Temp)", AIR, "Month", subset=SUBSET)
    assert list(fits) == [5, 7, 8, 9]
    assert fits[7].coef == pytest.approx(fl.lm_by("Ozone ~ center(Temp)", KEPT, "Month")[7].coef)
    assert "no group" not in repr(fits)
    assert f"Left out {KEPT['Ozone'].null_count()} of {len(KEPT)} rows" in repr(fits)


def test_the_audit_counts_each_row_once():
    fit = fl.lm("Ozone ~ Temp", AIR, np.ones(153), subset="Solar.R > 100")
    rows = AIR.with_row_index("row", 1)
    kept = rows.filter(pl.col("Solar.R") > 100)
    assert dict(fit.audit().tidy().select("kind", "rows").rows()) == {
        "outside_subset": sorted(set(rows["row"]) - set(kept["row"])),
        "missing": kept.filter(pl.col("Ozone").is_null())["row"].to_list(),
        "used": [],
    }
    assert "In 7 of the others" in repr(fit)


def test_other_rows_do_no_harm_and_new_ones_need_no_subset_column():
    data = {"y": [0, 2.0, 3, 5, -1, 9], "x": [np.inf, 1, 2, 3, 4, 5], "site": list("BAAABA"), "w": [-1, 1, 1, 1, 0, 1]}
    fit = fl.lm("log(y) ~ x", data, "w", subset="site != 'B'")
    slope, intercept = np.polyfit([1, 2, 3, 5], np.log([2, 3, 5, 9]), 1)
    assert fit.predict({"x": 2})["fit"][0] == pytest.approx(intercept + 2 * slope)
    with pytest.raises(fl.DataError, match="row 5 is -1"):
        fl.lm("log(y) ~ x", data, subset="x < 9")


@pytest.mark.parametrize(
    ("subset", "rows"),
    [
        ("day >= '2024-01-04'", 7),
        ("as.Date('2024-01-04') > day", 3),
        ("day != '2024-01-04'", 9),
        ("day %in% c('2024-01-01', '2024-01-02', '2024-01-09')", 3),
        ("plot %in% c('01', '1a')", 7),
        ("is alive", 5),
        ("!`is alive`", 5),
    ],
)
def test_dates_labels_and_flags(subset, rows, tmp_path):
    days = [dt.date(2024, 1, day) for day in range(1, 11)]
    data = pl.DataFrame({"y": np.arange(10) ** 2, "day": days, "plot": ["01"] * 4 + ["1"] * 3 + ["1a"] * 3})
    data = data.with_columns((pl.col("y") % 2 == 0).alias("is alive"))
    data.write_csv(tmp_path / "days.csv")
    for given in data, tmp_path / "days.csv":
        assert fl.lm("y ~ day", given, subset=subset).glance()["nobs"][0] == rows


@pytest.mark.parametrize(
    ("subset", "message"),
    [
        ("species != 'gentoo'", "no row has. Did you mean 'Gentoo'"),
        ("species %in% c('Adelie', 'Chinstrp')", "Did you mean 'Chinstrap'"),
        ("species != Gentoo", "A label goes in quotes"),
        ("species = 'Gentoo'", "written as in R"),
        ("species == c('Gentoo', 'Adelie')", "%in%"),
        ("year", "TRUE or FALSE"),
        ("year > 3000", "None of the 344 rows"),
        ("2007 < year < 2009", "chains comparisons"),
        ("year > mean(year)", "each row by itself"),
        ([True] * 344, "a condition in quotes"),
    ],
)
def test_refusals(subset, message):
    for data in PENGUINS, iter([PENGUINS[:100], PENGUINS[100:]]):
        with pytest.raises(fl.FitlineError, match=message):
            fl.lm("body_mass ~ flipper_len", data, subset=subset)


def test_remedies_selection_and_comparison_keep_the_rows():
    fit = fl.lm("Ozone ~ Temp + Wind + Day", AIR, subset=SUBSET)
    alone = fl.lm("Ozone ~ Temp + Wind + Day", KEPT)
    remedies = fit.check().remedies
    assert len(remedies) == len(alone.check().remedies) > 0
    for remedy in remedies:
        assert f'subset="{SUBSET}"' in remedy.code
    assert fit.select().best.coef == pytest.approx(alone.select().best.coef)
    assert fit.select().best._fit.recipe.options["subset"] == SUBSET
    with pytest.raises(fl.FitlineError, match="rows"):
        fl.compare(fit, fl.lm("Ozone ~ Temp", AIR))


def test_the_command():
    subset = "Month != 6 & Wind < 15"
    arguments = ["fit", "example:airquality", "Ozone ~ Temp + factor(Month)", "--subset", subset, "--json"]
    rows = json.loads(CliRunner().invoke(command, arguments).stdout)["coefficients"]
    assert {row["term"]: row["estimate"] for row in rows} == pytest.approx(FROM_R[subset])
