"""What every kind of model does, and what every source of rows agrees on."""

import pickle

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, assert_same_fit, refused

import fitline as fl
from fitline.backends.sources import source_of
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Deviances, Likelihood, Linearisation, LinearPredictor, RobustWeights, SerialErrors
from fitline.fit.mixed.fit import Mixed
from fitline.fit.registry import BUILT_IN

KINDS = {
    "lm": lambda data: fl.lm("log(y) ~ poly(x, 2) + scale(z) * g", data, "w"),
    "lm with clusters": lambda data: fl.lm("y ~ x * g", data).with_errors("cluster", by="site"),
    "glm": lambda data: fl.glm("alive ~ x + g", data, "binomial"),
    "glm of counts": lambda data: fl.glm("count ~ z + offset(log(x))", data, "quasipoisson"),
    "glm of amounts": lambda data: fl.glm("y ~ log(x) + g", data, "gamma", "log", "w"),
    "glm with theta": lambda data: fl.glm("count ~ z + g + offset(log(x) / 4)", data, "negative_binomial"),
    "glm with zeros": lambda data: fl.glm("I(count * (w < 2.4)) ~ z + g", data, "negative_binomial", zeros="~ x"),
    "nls": lambda data: fl.nls("y ~ a * x^b", data),
    "nls with a spread": lambda data: fl.nls("y ~ a * x^b", data, variance="power(x)"),
    "nls by level": lambda data: fl.nls("y ~ a[g] * x^b", data, lower={"a": 0}),
    "rlm": lambda data: fl.rlm("y ~ x + g", data),
    "ridge": lambda data: fl.ridge("y ~ x + z + g", data),
    "pcr": lambda data: fl.pcr("y ~ x + z + g", data),
    "gls": lambda data: fl.gls("y ~ x", data, "t"),
    "gls by level": lambda data: fl.gls("log(y) ~ log(x) + z", data, variance="by(g)"),
    "gls of several series": lambda data: fl.gls("y ~ x", data, "t", "g", "power(x)"),
    "gls by ML": lambda data: fl.gls("log(y) ~ log(x)", data, "t", variance="power(x)", reml=False),
    "sma": lambda data: fl.sma("log(y) ~ log(x)", data),
    "deming": lambda data: fl.deming("y ~ x", data),
    "lmer": lambda data: fl.lmer("y ~ x + z + (1 | g) + (z | site)", data, "w"),
    "lmer by ML": lambda data: fl.lmer("log(y) ~ log(x) + z + (1 | site)", data, reml=False),
    "glmer": lambda data: fl.glmer("count ~ x + (1 | g) + (1 | site)", data, "poisson"),
    "gam": lambda data: fl.gam("log(y) ~ s(x) + z + g", data, weights="w"),
    "gam of counts": lambda data: fl.gam("count ~ s(x, bs = 'cr') + z + (1 | site)", data, "poisson"),
}
# These have no coefficients, and need their rows in memory.
TREES = {
    "tree": lambda data: fl.tree("y ~ x + z + g", data),
    "tree with cp": lambda data: fl.tree("log(y) ~ log(x) + z + g", data, cp=0.002, weights="w"),
}
# Sorted, with gaps, and with a first level that appears only in the last rows.
_rng = np.random.default_rng(3)
_x = np.sort(_rng.uniform(1, 9, 120))
DATA = pl.DataFrame(
    {
        "x": _x,
        "z": _rng.normal(size=120),
        "y": 3 * _x**0.8 * np.exp(0.15 * _rng.normal(size=120)),
        "g": ["oak", "pine"] * 54 + ["ash"] * 12,
        "alive": _rng.choice(["no", "yes"], 120),
        "count": _rng.poisson(_x),
        "site": np.arange(120) % 30,
        "w": _rng.uniform(1, 3, 120),
        "t": _rng.permutation(120),
    }
).with_columns(pl.when(pl.int_range(120) % 17 != 3).then("y"))


def files(folder, suffix):
    for number, part in enumerate(DATA.iter_slices(50)):
        (part.write_csv if suffix == "csv" else part.write_parquet)(folder / f"{number}.{suffix}")
    return str(folder / f"*.{suffix}")


SOURCES = {
    "pandas": lambda _: DATA.to_pandas(),
    "arrow": lambda _: DATA.to_arrow(),
    "dict": lambda _: DATA.to_dict(as_series=False),
    "lazy": lambda _: DATA.lazy(),
    "pieces": lambda _: [DATA[:0], DATA[:1], *DATA[1:].iter_slices(37)],
    "csv files": lambda folder: files(folder, "csv"),
    "parquet files": lambda folder: files(folder, "parquet"),
    "streamed csv": lambda folder: DATA.write_csv(folder / "all.csv") or folder / "all.csv",
    "dask": lambda _: dd.from_pandas(DATA.to_pandas(), npartitions=3),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture(params=KINDS | TREES)
def any_kind(request):
    return (KINDS | TREES)[request.param]


@pytest.fixture(params=SOURCES)
def source(request, tmp_path, monkeypatch):
    if request.param == "streamed csv":
        monkeypatch.setattr("fitline.data.files.source.HELD_BYTES", 0)
    return SOURCES[request.param](tmp_path)


def same(found, expected, rtol=1e-10):
    numbers = {name: expected[name].to_list() for name in expected.columns if expected[name].dtype.is_numeric()}
    assert numbers
    assert_columns(found, numbers, rtol)


IN_MEMORY = {name: make(DATA) for name, make in (KINDS | TREES).items()}
FITS = {name: model._fit for name, model in IN_MEMORY.items()}


def each_with(capability, such_that=lambda fit: True):
    fits = {name: fit for name, fit in FITS.items() if isinstance(fit, capability) and such_that(fit)}
    assert fits
    return pytest.mark.parametrize("fit", fits.values(), ids=list(fits))


def test_every_kind_is_tried():
    assert {fit.kind for fit in FITS.values()} == set(BUILT_IN)


@each_with(LinearPredictor)
def test_the_predictor_is_linear_in_its_columns(fit):
    [columns] = fit.per_row(lambda rows: [fit.predictor_columns(rows)])
    estimate, std_error = fit.per_row(lambda rows: list(fit.evaluate(rows)))
    found = fit.predictor_at(range(len(estimate)), columns)
    np.testing.assert_allclose([found.estimate, found.std_error], [estimate, std_error], 1e-10)
    assert fit.predictor_at(["mean"], columns.mean(axis=1)[:, None]).estimate == pytest.approx([estimate.mean()])


@each_with(LinearPredictor, lambda fit: fit.has_errors)
def test_combinations_follow_the_covariance(fit):
    multipliers, null = np.random.default_rng(0).normal(size=(2, len(fit.estimates().terms))), np.array([0.5, -1])
    departures = multipliers @ fit.estimates().estimate - null
    covariance = multipliers @ fit.covariance() @ multipliers.T
    found = fit.combined("ab", multipliers, null, "two-sided")
    np.testing.assert_allclose(found.statistic, departures / np.sqrt(covariance.diagonal()))
    assert fit.joint_test(multipliers[:1], null[:1]).p_value == pytest.approx(found.p_value[0])
    if not fit.errors:
        wald = departures @ np.linalg.solve(covariance, departures)
        assert fit.joint_test(multipliers, null).statistic == pytest.approx(wald / 2)


# A model is profiled on the full likelihood, which does not peak at the estimates of REML.
# An additive model has no profiles.
@each_with(
    Likelihood,
    lambda fit: not (fit.errors or isinstance(fit, Additive) or fit.restricted),
)
def test_the_likelihood_peaks_at_the_estimates_and_curves_by_their_errors(fit):
    found = fit.estimates()
    for at, (estimate, std_error) in enumerate(zip(found.estimate, found.std_error, strict=True)):
        below, above = (fit.deviance_gain(at, estimate + sign * std_error / 10) for sign in (-1, 1))
        # The errors come from the expected curvature, which differs from the observed one by sampling.
        assert [below, above] == pytest.approx([0.01, 0.01], rel=0.1)
    aic = 2 * fit.parameter_count - 2 * fit.log_likelihood
    assert fit.glance()["aic"] == pytest.approx(aic, nan_ok=fit.family.quasi)


def test_a_coefficient_that_is_held_is_an_offset():
    held = fl.glm("count ~ z + offset(0.3 * x)", DATA, "poisson").glance()["deviance"][0]
    fit = fl.glm("count ~ z + x", DATA, "poisson")
    assert fit._fit.deviance_gain(2, 0.3) == pytest.approx(held - fit.glance()["deviance"][0])
    held, fit = fl.nls("y ~ a * x^0.7", DATA).glance()["deviance"][0], fl.nls("y ~ a * x^b", DATA)
    assert fit._fit.deviance_gain(1, 0.7) == pytest.approx((held - fit.glance()["deviance"][0]) / fit._fit.sigma**2)


# The null deviance of a negative binomial keeps the theta of the whole model, as in R.
@each_with(Deviances, lambda fit: "theta" not in fit.glance())
def test_deviances_fall_from_the_null_model_to_the_fit(fit):
    deviances = [fit.deviance_within(rank) for rank in range(1, fit.rank + 1)]
    assert deviances == sorted(deviances, reverse=True)
    assert [deviances[0], deviances[-1]] == pytest.approx(
        [fit.glance()[name] for name in ("null_deviance", "deviance")]
    )


@each_with(Linearisation, lambda fit: fit.has_leverage)
def test_the_linearisation_is_a_solved_least_squares_problem(fit):
    basis, pearson = fit.per_row(lambda rows: [(found := fit.linearised(rows)).basis, found.pearson])
    np.testing.assert_allclose(basis @ basis.T, np.eye(fit.rank), atol=1e-6)
    np.testing.assert_allclose(basis @ pearson / fit.sigma, 0, atol=1e-6)
    if fit.family.estimates_dispersion:
        assert pearson @ pearson / fit.df_residual == pytest.approx(fit.sigma**2)
    if not fit.errors:
        directions = fit.coefficient_directions * fit.sigma
        np.testing.assert_allclose(directions @ directions.T, fit.covariance(), atol=1e-15)


@each_with(RobustWeights)
def test_robust_weights_make_the_fit_least_squares(fit):
    weights = fit.robust_weights(fit.by_row(fitted=False))
    refit = fl.lm(fit.formula, DATA, weights)
    assert list(refit.coef.values()) == pytest.approx(fit.estimates().estimate, rel=1e-5)


@each_with(SerialErrors, lambda fit: not fit.series)
def test_innovations_have_the_errors_variance(fit):
    rows = fit.observations
    times = DATA[fit.time].to_numpy()[rows.positions].astype(float)
    innovations = fit.innovations(rows.weighted_residuals[np.argsort(times)], np.sort(times), np.zeros(len(times)))
    assert innovations @ innovations / fit.df_residual == pytest.approx(fit.sigma**2)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_on_every_source(name, source):
    expected, found = IN_MEMORY[name], KINDS[name](source)
    # The kinds that iterate or search stop within 1e-7 of their solution.
    rtol = 1e-10 if isinstance(expected, fl.Fit | fl.ShrunkFit | fl.MajorAxisFit | fl.DemingFit) else 1e-6
    assert list(found.coef) == list(expected.coef)
    same(found.tidy(), expected.tidy(), rtol)
    same(found.glance(), expected.glance(), rtol)
    same(found.predict(DATA[:5]), expected.predict(DATA[:5]), rtol)
    if name in ("lmer", "glmer", "gam of counts"):
        same(found.random_effects().tidy(), expected.random_effects().tidy(), 1e-6)
        same(found.predict(interval="confidence"), expected.predict(interval="confidence"), 1e-6)
        assert_columns(found.augment(), {".fitted": expected.fitted().to_list()}, 1e-6)


def test_glmer_refuses_an_iterator_before_it_uses_it_up():
    frames = DATA.iter_slices(10)
    with refused("only once", "list of the frames"):
        KINDS["glmer"](frames)
    assert len(list(frames)) == 11


@pytest.mark.parametrize("name", TREES)
def test_a_tree_is_the_same_on_every_source_in_memory_and_refuses_the_others(name, source):
    if source_of(source, ()).streamed:
        with refused("in memory", "stream"):
            TREES[name](source)
    else:
        expected, found = IN_MEMORY[name], TREES[name](source)
        same(found.tidy(), expected.tidy())
        same(found.glance(), expected.glance())


@pytest.mark.parametrize("make", TREES.values(), ids=list(TREES))
def test_a_tree_and_its_cross_validation_ignore_the_order_of_rows(make):
    shuffled = make(DATA.sample(fraction=1, shuffle=True, seed=1))
    same(shuffled.tidy(), make(DATA).tidy())
    same(shuffled.pruning().tidy(), make(DATA).pruning().tidy())


def further_tables(fit):
    return [
        fit.influence(),
        fit.assumption_tests(),
        fit.anova(2).tidy(),
        fit.with_errors("HAC", lags=3).tidy(),
        fit.with_errors("bootstrap").tidy(),
        fit.means("g").pairs().tidy(),
        fit.boxcox().tidy(),
    ]


@pytest.fixture(scope="module")
def further_in_memory():
    fit = fl.lm("y ~ x + g", DATA)
    return fit, further_tables(fit)


def test_further_passes_on_every_source(source, further_in_memory):
    expected, expected_tables = further_in_memory
    found = fl.lm("y ~ x + g", source)
    for table, expected_table in zip(further_tables(found), expected_tables, strict=True):
        same(table, expected_table, 1e-8)
    assert found.check("t", "site").concerns == expected.check("t", "site").concerns
    assert str(found.summary()).split("Note")[0] == str(expected.summary()).split("Note")[0]
    assert_columns(found.augment(), {"t": DATA["t"].to_list(), ".hat": expected.augment()[".hat"].to_list()})


def test_groups_on_every_source(source):
    same(fl.lm_by("y ~ scale(x) + z", source, "g", "w").tidy(), fl.lm_by("y ~ scale(x) + z", DATA, "g", "w").tidy())


def test_rows_in_any_order(kind):
    assert_same_fit(kind(DATA.sample(fraction=1, shuffle=True, seed=1)), kind(DATA), 1e-6)


def test_results_for_each_row_agree(any_kind):
    fit = any_kind(DATA)
    rows = fit.augment()
    used = rows[".fitted"].is_not_null()
    assert rows.select(DATA.columns).equals(DATA)
    assert used.sum() == fit.glance()["nobs"][0]
    np.testing.assert_allclose(rows[".fitted"].filter(used), fit.predict(DATA)["fit"].filter(used))
    np.testing.assert_allclose(rows[".resid"], fit.residuals(), atol=1e-12)


def test_intervals_hold_the_estimate_or_are_refused(kind):
    fit = kind(DATA)
    if isinstance(fit, fl.ShrunkFit):
        assert fit.tidy()["p_value"].count() == 0
        assert "Pr(" not in str(fit.summary())
        with refused("biased on purpose"):
            fit.confint()
        return
    limits, band = fit.confint(), fit.predict(DATA, "confidence")
    assert ((limits["conf_low"] < fit.tidy()["estimate"]) & (fit.tidy()["estimate"] < limits["conf_high"])).all()
    assert ((band["lower"] < band["fit"]) & (band["fit"] < band["upper"])).all()


def test_a_saved_or_pickled_fit_predicts_the_same_bits(any_kind, tmp_path):
    fit = any_kind(DATA)
    fit.save(tmp_path / "model.json")
    interval = None if isinstance(fit, fl.ShrunkFit | fl.TreeFit) else "confidence"
    for copy in fl.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit)):
        assert type(copy) is type(fit)
        assert copy.predict(DATA, interval).equals(fit.predict(DATA, interval))
        assert copy.tidy().equals(fit.tidy())
        assert copy.glance().equals(fit.glance())
    with refused("holds no rows"):
        fl.load(tmp_path / "model.json").augment()


@pytest.mark.parametrize("name", KINDS)
def test_plots_checks_and_report(name, tmp_path, monkeypatch):
    if name not in ("lm", "glm", "glm with zeros", "nls by level", "glmer", "gam"):
        # Laying out the figures takes most of a report's time. The other kinds' figures are still built.
        monkeypatch.setattr("fitline.render.pages.parts.as_svg", lambda _: "<svg></svg>")
    fit = KINDS[name](DATA)
    assert fit.plot().axes[0].get_xlabel() in ("x", "z")
    found = fit.check().findings.keys()
    assert len(found - {"basis_size", "concurvity", "zeros"}) == (10 if isinstance(fit._fit, Mixed) else 7)
    assert "zeros" in found or fit._fit.family.name not in ("poisson", "negative_binomial")
    fit.report(tmp_path / "report.html")
    assert "How far to trust it" in (tmp_path / "report.html").read_text()


def test_changed_data_are_refused(any_kind):
    data = {name: column.to_numpy(writable=True) for name, column in DATA.to_dict().items()}
    fit = any_kind(data)
    data["x"][5] += 1
    with refused("have changed"):
        fit.augment()
