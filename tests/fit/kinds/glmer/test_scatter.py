from pathlib import Path

import polars as pl
import pytest

import fitline as fl

DATA = (
    pl.read_csv(Path(__file__).parents[3] / "fixtures/grouped.csv")
    .head(160)
    .with_columns(pair=(pl.col("row") - 1) // 2, year=2010 + pl.col("row") % 2)
)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("alive ~ year + (year | pair)", "binomial", "pair has as many random effects"),
        ("alive ~ year + (0 + factor(year) | pair)", "binomial", "pair has as many random effects"),
        ("count ~ year + (year | pair) + (1 | row)", "poisson", "pair and row both give each row"),
    ],
)
def test_variances_that_leave_the_likelihood_flat_are_refused(formula, family, message):
    with pytest.raises(fl.FitlineError, match=message):
        fl.glmer(formula, DATA, family)


@pytest.mark.parametrize(
    ("formula", "family", "noted"),
    [
        ("mass ~ x + (1 | site) + (1 | row)", "gamma", True),
        ("clumped ~ x + (1 | site) + (1 | row)", "negative_binomial", True),
        ("clumped ~ year + (year | pair)", "negative_binomial", True),
        ("clumped ~ x + (x | pair)", "negative_binomial", False),
        ("clumped ~ year + (year | pair)", "poisson", False),
        ("cbind(yes, trials - yes) ~ year + (year | pair)", "binomial", False),
    ],
)
def test_a_term_that_competes_with_the_dispersion_has_a_note(formula, family, noted):
    fit = fl.glmer(formula, DATA, family, link="log" if family == "gamma" else None)
    assert ("Do not read the two apart" in " ".join(str(fit.summary()).split())) == noted
