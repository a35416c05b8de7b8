"""A fit's plain attributes, one row to predict, and the labels of a pandas index."""

import numpy as np
import pytest
from click.testing import CliRunner

import fitline as fl
from fitline.cli import command

AIR = fl.dataset("airquality").to_pandas()
NAMED = AIR.set_axis([f"day{at + 1}" for at in range(len(AIR))])


def test_attributes_are_those_of_r():
    fit = fl.lm("Ozone ~ Temp", AIR)
    assert (fit.nobs, fit.r_squared, fit.sigma) == pytest.approx((116, 0.4877, 23.71), rel=2e-4)
    assert fit.std_errors == pytest.approx({"(Intercept)": 18.2872, "Temp": 0.2331}, rel=2e-4)
    assert fit.p_values["(Intercept)"] == pytest.approx(9.37e-13, rel=1e-3, abs=0)
    robust = fit.with_errors("HC3")
    assert list(robust.std_errors.values()) == robust.tidy()["std_error"].to_list()


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [("rlm", "r_squared", "has sigma"), ("ridge", "p_values", "biased"), ("tree", "std_errors", "regression tree")],
)
def test_an_attribute_that_does_not_apply_says_why(kind, name, message):
    fit = getattr(fl, kind)("Ozone ~ Temp + Wind", AIR)
    assert not hasattr(fit, name)
    with pytest.raises(fl.ModelError, match=message):
        getattr(fit, name)


def test_predict_takes_one_row_or_one_column():
    penguins = fl.dataset("penguins").to_pandas()
    fit = fl.lm("body_mass ~ flipper_len + species + C(year)", penguins)
    assert fit.predict(penguins.loc[200])["fit"].to_dict() == pytest.approx({200: fit.fitted()[200]})
    line = fl.lm("Ozone ~ Temp", NAMED)
    assert line.predict(NAMED["Temp"][:3])["fit"].to_dict() == pytest.approx(line.fitted()[:3].to_dict())


def test_the_command_shows_where_it_predicts():
    shown = CliRunner().invoke(
        command, ["predict", "example:cwd", "debris_area ~ tree_density", "--at", "tree_density=900"]
    )
    assert [line.split()[0] for line in shown.stdout.splitlines()] == ["tree_density", "900"]


def test_cwd_gives_the_line_of_r():
    fit = fl.lm("debris_area ~ tree_density", fl.dataset("cwd"))
    assert (fit.nobs, *fit.coef.values(), fit.r_squared) == pytest.approx((16, -77.099, 0.1155, 0.6345), rel=2e-4)


@pytest.mark.parametrize(
    ("data", "row"),
    [(NAMED, r"row 8 \(index 'day8'\)"), (AIR, r"row 8 \(index 7\)"), (AIR.set_axis(np.arange(1, 154)), "row 8")],
)
def test_an_error_gives_the_label_where_it_differs(data, row):
    with pytest.raises(fl.DataError, match=f"{row} is -1"):
        fl.lm("Ozone ~ log(Temp - 60)", data)


def test_new_rows_have_their_own_labels_and_quoted_text_is_left_alone():
    fit = fl.lm("Ozone ~ g", NAMED.assign(g=["a", "b", "c"] * 51))
    with pytest.raises(fl.DataError, match=r"Row 1 \(index 'day3'\) has g = 'row 1',"):
        fit.predict(NAMED[2:4].assign(g="row 1"))


def test_checks_and_the_audit_give_labels_but_the_report_does_not(tmp_path):
    fit = fl.lm("Ozone ~ Temp", NAMED)
    assert any("117 (index 'day117'" in one.message for one in fit.check().findings.values())
    assert "5 (index 'day5')" in repr(fit.audit())
    fit.report(tmp_path / "report.html")
    assert "day117" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("streamed", [False, True])
def test_a_failed_fold_names_the_row_of_the_data(streamed, tmp_path):
    rows = NAMED.assign(Wind=NAMED["Wind"].mask(NAMED.index == "day121", 0))
    rows.to_csv(tmp_path / "air.csv", index=False)
    fit = fl.lm("Ozone ~ cut(Wind, 7)", fl.scan(tmp_path / "air.csv") if streamed else rows)
    with pytest.raises(fl.FitlineError, match=r"row 121\b" if streamed else r"row 121 \(index 'day121'\)"):
        fit.cross_validate()


def test_the_refusal_of_other_errors_labels_its_row():
    fit = fl.lm("Ozone ~ Temp", NAMED)
    with pytest.raises(fl.FitlineError, match=r"row 6 \(index 'day6'\)"):
        fit.with_errors("cluster", by="Solar.R")
