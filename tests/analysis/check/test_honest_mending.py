"""A model is not mended by dropping the rows that disagree with it, or by hiding its faults."""

import numpy as np
import pytest
from scipy import special

import fitline as fl
from fitline.analysis.check.candidates import Candidate
from fitline.analysis.check.mending import Search
from fitline.analysis.check.trials import Bench, Trial
from fitline.analysis.check.verdicts import examined_cases, findings
from fitline.fit.recipe import Recipe


def line_with(errors, count=100):
    """A line through zero, whose other errors are normal quantiles. It has no log or root."""
    rng = np.random.default_rng(1)
    x, noise = rng.uniform(-5, 5, count), rng.permutation(special.ndtri((np.arange(count) + 0.5) / count))
    noise[: len(errors)] = errors
    return {"x": x, "y": x + noise, "z": x + rng.normal(0, 0.05, count)}


def offered(check):
    return [one for one in (check.mended, check.nearest) if one]


@pytest.mark.parametrize("errors", [[6.5, -6, 6], [11, -8, 6, -5, 4]])
def test_the_end_of_a_long_tail_keeps_its_weight(errors):
    check = fl.nls("y ~ a + b * x", line_with(errors), start={"a": 0, "b": 1}).check()
    assert "outliers" in check.concerns
    assert not any("weights" in one.code for one in offered(check))


def test_only_gross_errors_lose_their_weight_and_their_records_need_checking():
    mended = fl.lm("y ~ x", line_with([40, 45])).check().mended
    assert "no weight for rows 1 and 2, as gross errors (check those records" in mended.description
    assert mended.fit.glance()["nobs"][0] == 98


def test_a_falling_power_law_is_first_offered_the_logs_of_both_sides():
    rng = np.random.default_rng(0)
    x = np.exp(rng.uniform(4, 9, 100))
    check = fl.lm("y ~ x", {"x": x, "y": 2000 * x**-0.5 * rng.lognormal(0, 0.5, 100)}).check()
    assert check.remedies[0].code == check.mended.code == 'fl.lm("log(y) ~ log(x)", data)'


def test_skew_that_no_scale_removes_gets_advice():
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, 200)
    check = fl.lm("y ~ x", {"x": x, "y": 3 * x + rng.gamma(3, size=200)}).check()
    assert (check.concerns, check.mended) == (["normality"], None)
    assert "quantiles of the residuals" in " ".join(str(check).split())


def search_from(formula, data):
    fit = fl.lm(formula, data)._fit
    cases = examined_cases(fit)
    return Search(Bench(Trial(fit, findings(fit, cases, None, None)), cases, None, None), [])


def tried(search, formula, **traits):
    return search.bench.trial(search.bench.start, Candidate("", Recipe("lm", formula, {}), **traits))


def test_collinearity_that_the_search_made_is_not_hidden_by_ridge():
    search = search_from("y ~ x", line_with([]))
    parent = tried(search, "y ~ x + z")
    assert parent.remaining == ("collinearity",)
    assert list(search._further(parent)) == []


def test_rows_are_set_apart_only_once():
    search = search_from("y ~ x", line_with([40]))
    assert any(one.steps[-1].sets_apart for one in search._further(tried(search, "y ~ x + I(x > 4)")))
    search = search_from("y ~ x", line_with([40]))
    parent = tried(search, "y ~ x + I(x > 4)", sets_apart=True)
    assert not any(one.steps[-1].sets_apart for one in search._further(parent))


def test_a_shape_does_not_pass_beside_one_as_simple_that_fits_far_better():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 20, 100)
    search = search_from("y ~ x", {"x": x, "y": 5 * np.log(x) + rng.normal(0, 0.3, 100)})
    right, wrong = tried(search, "y ~ log(x)"), tried(search, "y ~ sqrt(x)")
    assert (search._is_outclassed(right), search._is_outclassed(wrong)) == (False, True)


def test_no_remedy_claims_to_pass_where_the_search_believes_none(monkeypatch):
    monkeypatch.setattr(Search, "_is_outclassed", lambda _, trial: not trial.remaining)
    check = fl.lm("Ozone ~ Temp", fl.dataset("airquality")).check()
    assert check.mended is None
    assert "leaves no concern" not in " ".join(str(check).split())
