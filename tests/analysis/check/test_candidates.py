"""The remedies that are proposed for a finding, whether or not the data raise it."""

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.analysis.check.candidates import Candidates
from fitline.analysis.check.curvature import FITTED
from fitline.analysis.check.dependence import SERIAL_TEST
from fitline.analysis.check.finding import Finding
from fitline.analysis.check.verdicts import examined_cases
from fitline.analysis.fitting import fitted

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")

rng = np.random.default_rng(3)
x, noise, row = rng.uniform(1, 10, 120), rng.normal(size=120), np.arange(120)
DATA = pl.DataFrame(
    {
        "x": x,
        "z": rng.normal(size=120),
        "w": rng.integers(10, 20, 120),
        "y": 2 * x**2 * np.exp(0.2 * noise),
        "cubed": (1 + 0.5 * x + 0.1 * noise) ** 3,
        "n": rng.poisson(2 * x) * (rng.random(120) > 0.3),
        "yes": rng.binomial(10, x / 11),
        "site": np.array(["a", "b", "c"])[row % 3],
        "plot": row // 6,
        "t": row % 6,
    }
)


def proposed(fit, assumption, order=None, groups=None, **found):
    model = fit._fit
    finding = Finding(assumption, "concern", "", **found)
    return Candidates(model, examined_cases(model), order, groups).of(finding)


def codes(*arguments, **options):
    return [one.recipe.python() for one in proposed(*arguments, **options)]


LINE = fl.lm("y ~ x", DATA)
CURVE = fl.nls("y ~ a * x^b", DATA)
AMONG = {"assumption": "independence", "groups": "plot", "term": "plot"}
SPREAD = {"assumption": "constant_variance", "term": "x"}
EXPECTED = [
    (LINE, SPREAD, 'family="gamma", link="log"'),
    (LINE, SPREAD, 'fl.gls("y ~ x", data, variance="power(x)")'),
    (LINE, SPREAD | {"term": FITTED}, 'family="gamma", link="identity"'),
    (fl.gam("y ~ s(x)", DATA), {"assumption": "basis_size", "terms": ["s(x)"]}, "log(y) ~ s(x)"),
    (fl.lm("y ~ z", DATA), SPREAD | {"term": "z"}, "power(exp(z))"),
    (fl.lm("y ~ site", DATA), SPREAD | {"term": "site"}, "by(site)"),
    (fl.lm("n ~ x", DATA), SPREAD, "log1p(n)"),
    (fl.lm("sqrt(n) ~ x", DATA), SPREAD, 'fl.glm("n ~ x", data, family="negative_binomial")'),
    (fl.lm("I(yes/w) ~ x", DATA), SPREAD, 'family="binomial", weights="w"'),
    (fl.lmer("y ~ x + (1 | plot)", DATA), SPREAD, 'fl.glmer("y ~ x + (1 | plot)", data, family="gamma"'),
    (fl.gam("y ~ s(x)", DATA), SPREAD, '"y ~ ns(x, 10)", data).with_errors("HC3")'),
    (CURVE, SPREAD, "log(y) ~ log(a * x^b)"),
    (CURVE, SPREAD, 'variance="power(x)"'),
    (fl.glm("n ~ x + offset(log(w))", DATA, "quasipoisson"), {"assumption": "zeros"}, 'family="poisson", zeros="~ 1"'),
    (LINE, AMONG | {"grouping": "plot", "test": "random slopes", "terms": ["x"]}, "(x | plot)"),
    (LINE, AMONG | {"term": "site:plot", "groups": ("site", "plot")}, "(1 | site:plot)"),
    (LINE, AMONG | {"order": "t", "test": SERIAL_TEST}, 'ar1="t", groups="plot"'),
    (fl.lm("y ~ x + t", DATA), AMONG | {"groups": "t", "term": "t"}, '"y ~ x + factor(t)"'),
    (fl.lm("y ~ x + site", DATA), {"assumption": "linearity", "test": "interaction", "terms": ["x", "site"]}, "x:site"),
]


@pytest.mark.parametrize(("fit", "finding", "code"), EXPECTED, ids=[code for *_, code in EXPECTED])
def test_a_kind_of_remedy_is_proposed_and_can_be_fitted(fit, finding, code):
    matching = [one for one in proposed(fit, **finding) if code in one.recipe.python()]
    assert fitted(matching[0].recipe, fit._fit.source).tally.used == len(DATA)


def test_a_power_law_is_first_offered_the_logs_of_both_sides():
    first = proposed(LINE, "linearity", term="x")[0]
    assert (first.recipe.formula, first.preferred) == ("log(y) ~ log(x)", True)


def test_box_and_cox_choose_the_cube_root_and_it_can_be_undone():
    formula = proposed(fl.lm("cubed ~ x", DATA), "normality")[0].recipe.formula
    assert formula == "I(cubed^(1/3)) ~ x"
    fit, new = fl.lm(formula, DATA), {"x": [2.0, 8.0]}
    assert fit.predict(new, back_transform="median")["fit"].to_numpy() == pytest.approx(
        fit.predict(new)["fit"].to_numpy() ** 3
    )
    assert fl.compare(fit, fl.lm("cubed ~ x", DATA), names=["root", "plain"]).tidy()["model"][0] == "root"


@pytest.mark.parametrize("assumption", ["linearity", "constant_variance", "normality", "outliers"])
def test_weights_and_random_terms_are_kept(assumption):
    found = codes(fl.lmer("y ~ x + (1 | plot)", DATA, weights="w"), assumption, term="x")
    assert found
    assert all("(1 | plot)" in code and 'weights="w"' in code for code in found)


def test_no_remedy_only_hides_the_cause():
    assert not any("rlm" in code for code in codes(LINE, "normality"))
    assert not any("with_errors" in code for code in codes(LINE, "linearity", term="x"))
    found = codes(LINE, "independence", groups="site", term="site", test="within and between", terms=["x"])
    assert found[0] == 'fl.lm("y ~ x + site", data)'
    assert not any("with_errors" in code for code in found)


def test_no_weight_for_a_row_is_the_fit_without_it():
    last = proposed(LINE, "influence", rows=[5, 9])[-1]
    assert last.doubtful and not last.mends
    without = fl.lm("y ~ x", DATA.filter(~np.isin(row, [4, 8])))
    assert eval(last.recipe.python(), {"fl": fl, "data": DATA}).coef == pytest.approx(without.coef)


def test_rows_with_a_stretch_to_themselves_get_a_term():
    found = codes(fl.lm("y ~ plot", DATA), "outliers", rows=range(13, 25))
    assert 'fl.lm("y ~ plot + I(plot >= 2 & plot <= 3)", data)' in found
