"""The negative binomial family and extra zeros, against MASS and pscl (tests/reference/counts.R)."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from helpers import assert_columns, assert_same_fit, refused, words
from scipy import special

import fitline as fl
from fitline.cli import command
from fitline.render.reproduce import r_lines

R = json.loads((Path(__file__).parents[3] / "reference" / "counts.json").read_text())
DATA, NB = pl.DataFrame(R["data"], strict=False), "negative_binomial"
FITS = {
    "plain": fl.glm("clumped ~ x + soil + offset(log(area))", DATA, NB),
    "weighted": fl.glm("clumped ~ x", DATA, NB, weights="w"),
    "root": fl.glm("clumped ~ soil", DATA, NB, "sqrt"),
    "patchy": fl.glm("patchy ~ x + offset(log(area))", DATA, "poisson", zeros="~ 1"),
    "both": fl.glm("both ~ x + soil + offset(log(area))", DATA, NB, zeros="~ depth + soil"),
    "zero_offset": fl.glm(
        "patchy ~ x + offset(log(area))", DATA, "poisson", weights="w", zeros="~ soil + offset(log(area))"
    ),
}
PLAIN, BOTH = FITS["plain"], FITS["both"]
AT = {"x": 0, "area": 1, "depth": 5}


def limits(fit, term):
    return fit.confint(method="profile").filter(term=term).row(0)[1:]


@pytest.mark.parametrize("name", FITS)
def test_fits_are_those_of_r(name):
    fit, expected = FITS[name], R[name]
    assert_columns(fit.tidy(), {column: expected[column] for column in ("estimate", "std_error")}, 1e-4)
    assert_columns(fit.glance(), {column: [expected[column]] for column in ("log_lik", "aic")}, 1e-9)
    assert fit.glance().row(0, named=True).get("theta", 0) == pytest.approx(expected["theta"] or 0, rel=1e-5)
    assert fit.fitted().to_list()[:4] == pytest.approx(expected["fitted"], rel=1e-5)


def test_deviances_and_thetas_error_are_those_of_r():
    assert_columns(PLAIN.glance(), {name: [R["plain"][name]] for name in ("deviance", "null_deviance")}, 1e-6)
    assert f"(standard error {R['plain']['theta_error']:.3g})" in words(PLAIN.summary())


def test_ratio_tests_and_profiles_estimate_theta_again():
    assert PLAIN.anova().tidy()["statistic"][-1] == pytest.approx(R["plain_soil"], rel=1e-6)
    assert limits(PLAIN, "x") == pytest.approx(R["plain_limits"], rel=1e-6)


def test_counts_that_are_not_overdispersed_have_an_infinite_theta(tmp_path):
    data = {"y": [2, 3, 2, 4, 5, 4, 6, 7], "x": range(8)}
    fit = fl.glm("y ~ x", data, NB)
    assert_same_fit(fit, fl.glm("y ~ x", data, "poisson"), 1e-6)
    fit.save(tmp_path / "fit.json")
    assert fl.load(tmp_path / "fit.json").glance()["theta"][0] == np.inf
    assert "Theta is estimated as infinite" in words(fit.summary())


@pytest.mark.parametrize("zeros", [None, "~ 1"])
def test_a_level_without_counts_leaves_the_others_alone(zeros):
    emptied = DATA.with_columns(both=pl.when(pl.col("soil") == "sand").then(0).otherwise("both"))
    fit = fl.glm("both ~ x + soil", emptied, NB, zeros=zeros)
    without = fl.glm("both ~ x + soil", DATA.filter(pl.col("soil") != "sand"), NB, zeros=zeros).tidy()
    assert fit.coef["soilsand"] == -np.inf
    assert_columns(fit.tidy().filter(pl.col("term") != "soilsand"), without[:, :3].to_dict(as_series=False), 1e-5)
    assert fit.means("soil").tidy()["response"][2] == 0


@pytest.mark.parametrize("zeros", [None, "~ depth"])
def test_many_rows_start_from_a_sample_and_end_at_the_same_fit(zeros):
    many = fl.glm("both ~ x", pl.concat([DATA] * 350), NB, zeros=zeros)
    assert_same_fit(many, fl.glm("both ~ x", DATA, NB, weights=[350] * len(DATA), zeros=zeros), 1e-6)


def test_the_zero_part_names_its_terms_and_costs_its_missing_rows():
    assert list(BOTH.coef)[4:] == ["zero_(Intercept)", "zero_depth", "zero_soilloam", "zero_soilsand"]
    assert BOTH.glance()["nobs"][0] == 298
    assert "missing values: depth in 2" in words(BOTH.summary())


def test_means_pairs_and_predictions_are_of_the_overall_mean():
    means = BOTH.means("soil", at=AT)
    assert_columns(means.tidy(), R["means"], 1e-4)
    assert_columns(means.pairs().tidy(), R["pairs"], 1e-4)
    assert "of the overall mean" in words(means.pairs())
    found = BOTH.predict({**AT, "soil": ["clay", "loam", "sand"]}, "confidence")
    upper = R["means"]["response"] * np.exp(1.959964 * np.array(R["means"]["std_error"]))
    assert_columns(found, {"fit": R["means"]["response"], "upper": upper}, 1e-4)


def test_a_profile_of_the_zero_part():
    assert limits(BOTH, "zero_depth") == pytest.approx(R["zero_limits"], rel=1e-5)


def test_no_excess_zeros_is_the_plain_fit(tmp_path):
    data = {"y": [1, 0, 2, 1, 3, 2, 4, 3, 6, 5], "x": range(10)}
    fit, plain = fl.glm("y ~ x", data, "poisson", zeros="~ 1"), fl.glm("y ~ x", data, "poisson")
    fit.save(tmp_path / "fit.json")
    for one in fit, fl.load(tmp_path / "fit.json"):
        assert one.coef["zero_(Intercept)"] == -np.inf
        assert "There are no excess zeros" in words(one.summary())
        expected = plain.predict(data, "confidence").select("fit", "lower").to_dict(as_series=False)
        assert_columns(one.predict(data, "confidence"), expected, 1e-6)
    low, high = limits(fit, "zero_(Intercept)")
    assert low == -np.inf < high < 0


def test_separation_in_the_zero_part_gives_the_fit_to_the_other_rows():
    y = [4, 6, 3, 5, 7, 4, 6, 5, 0, 0, 0, 0]
    fit = fl.glm("y ~ 1", {"y": y, "depth": range(12)}, "poisson", zeros="~ depth")
    assert list(fit.coef.values()) == pytest.approx([np.log(5), -np.inf, np.inf])
    assert fit.tidy()["std_error"][0] == pytest.approx(40**-0.5)
    assert fit.fitted().to_list() == pytest.approx([5] * 8 + [0] * 4)
    assert "0 in 8 rows and 1 in 4 rows" in words(fit.summary())


def test_the_higher_of_two_maxima_is_found():
    """Zeros gather at both ends, so a chance that rises and one that falls both fit. Mirroring swaps them."""
    rng, depth = np.random.default_rng(1), np.linspace(-1, 1, 200)
    y = rng.poisson(1.5, 200) * (rng.uniform(size=200) > 0.8 * (np.abs(depth) > 0.85))
    one, other = (fl.glm("y ~ 1", {"y": y, "z": z}, "poisson", zeros="~ z") for z in (depth, -depth))
    intercept, log_odds, slope = np.meshgrid(np.linspace(0.2, 0.6, 9), np.arange(-20, 0.0), np.arange(-20, 21.0))
    chance, mean = 1 / (1 + np.exp(-log_odds[..., None] - slope[..., None] * depth)), np.exp(intercept)[..., None]
    each = chance * (y == 0) + (1 - chance) * np.exp(-mean) * mean**y / np.cumprod([1, *range(1, 20)])[y]
    assert one.glance()["log_lik"][0] >= np.log(each).sum(axis=-1).max()
    assert one.coef["zero_z"] == pytest.approx(-other.coef["zero_z"])


def test_a_check_sees_overdispersion_behind_the_zeros():
    assert FITS["patchy"].check().concerns == BOTH.check().concerns == []
    found = fl.glm("both ~ x + offset(log(area))", DATA, "poisson", zeros="~ depth").check()
    assert "constant_variance" in found.concerns
    assert 'family="negative_binomial"' in words(found)


def test_the_equation_and_the_lines_of_r_have_both_parts():
    assert "; logit(chance of an extra zero) = " in BOTH.equation()
    call = 'pscl::zeroinfl(both ~ x + soil + offset(log(area)) | depth + soil, data = data, dist = "negbin")'
    assert call in r_lines(BOTH._fit)
    assert "MASS::glm.nb(clumped ~ x + soil" in r_lines(PLAIN._fit)


def test_the_command_takes_zeros(tmp_path):
    DATA.write_csv(path := tmp_path / "counts.csv")
    arguments = ["fit", str(path), BOTH.formula, "--family", NB, "--zeros", "~ depth + soil", "--json"]
    printed = json.loads(CliRunner().invoke(command, arguments).stdout)
    assert [row["estimate"] for row in printed["coefficients"]] == pytest.approx(R["both"]["estimate"], rel=1e-4)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("both ~ x", {"zeros": "depth"}, "'~ depth'"),
        ("both ~ x", {"zeros": True}, "'~ 1'"),
        ("both ~ x", {"zeros": "~ 0"}, "nothing to estimate"),
        ("both ~ x", {"zeros": "~ dept"}, "depth"),
        ("both ~ x", {"zeros": "~ x + I(2 * x)"}, "I(2 * x) cannot be estimated"),
        ("both ~ x", {"zeros": "~ 1", "family": "quasipoisson"}, "zeros is for counts"),
        ("both ~ x", {"zeros": "~ 1", "link": "sqrt"}, "log link"),
        ("area ~ x", {"zeros": "~ 1"}, "whole counts"),
        ("I(0 * both) ~ x", {"zeros": "~ 1"}, "zero in every row"),
        ("area ~ x", {}, "whole counts"),
        ("both ~ x", {"firth": True}, "not for negative_binomial"),
    ],
)
def test_refusals(formula, options, message):
    with refused(message):
        fl.glm(formula, DATA, **{"family": NB, **options})


def test_drop1_tests_the_terms_of_both_parts():
    assert_columns(BOTH.drop1().tidy(), {"df": [1, 2, 1, 2], "statistic": R["dropped"]}, 1e-6)


def test_the_test_for_extra_zeros_allows_for_their_boundary():
    found = fl.anova(fl.glm("both ~ x", DATA, NB), fl.glm("both ~ x", DATA, NB, zeros="~ 1")).tidy()
    assert found["statistic"][1] == pytest.approx(R["any_zeros"], rel=1e-6)
    assert found["p_value"][1] == pytest.approx(special.chdtrc(1, R["any_zeros"]) / 2, rel=1e-4)


def test_anova_needs_both_parts_to_be_nested():
    def fit(zeros, formula=BOTH.formula):
        return fl.glm(formula, DATA.drop_nulls(), NB, zeros=zeros)

    assert fl.anova(fit("~ soil"), fit("~ depth + soil")).tidy()["statistic"][1] == pytest.approx(R["dropped"][2])
    with refused("not nested"):
        fl.anova(fit("~ depth"), fit("~ soil"))
    with refused("not nested"):
        fl.anova(fit("~ 1", "both ~ x"), fit(None))
    with refused("zeros='~ 1'"):
        fl.anova(fit(None), fit("~ depth"))


def test_anova_tests_each_term_after_those_that_do_not_contain_it():
    crossed = fl.glm("both ~ x * soil + offset(log(area))", DATA, NB, zeros="~ depth + soil")
    table = crossed.anova().tidy()
    assert table["term"].to_list() == ["x", "soil", "x:soil", "zero_depth", "zero_soil"]
    assert table["statistic"][:2].to_list() == pytest.approx(R["dropped"][:2], rel=1e-6)
    assert_columns(fl.anova(BOTH).tidy(), {"df": [1, 2, 1, 2], "statistic": R["dropped"]}, 1e-6)


@pytest.mark.parametrize(("kind", "expected"), [("2", "zero_soil"), ("1", "type 2 only"), ("3", "type 2 only")])
def test_the_anova_command_takes_extra_zeros(tmp_path, kind, expected):
    DATA.write_csv(path := tmp_path / "counts.csv")
    options = ["--family", NB, "--zeros", "~ soil", "--type", kind]
    assert expected in CliRunner().invoke(command, ["anova", str(path), "both ~ x", *options]).output


def test_a_term_in_zeros_needs_evidence_of_extra_zeros():
    y = np.random.default_rng(1).poisson(2, 60)
    x = np.where(np.arange(60) == np.argmin(y), 3.0, np.linspace(-1, 1, 60))  # one zero lies apart, by chance
    data = pl.DataFrame({"y": [*y, 9], "x": [*x, None]})
    plain, small, large = (fl.glm("y ~ 1", data[:60], "poisson", zeros=zeros) for zeros in (None, "~ 1", "~ x"))
    expected = special.chdtrc(2, 2 * (large.glance()["log_lik"][0] - plain.glance()["log_lik"][0]))
    with_gap = fl.glm("y ~ 1", data, "poisson", zeros="~ x")
    for result in (fl.anova(small, large), with_gap.drop1(), with_gap.anova()):
        assert special.chdtrc(1, result.tidy()["statistic"][-1]) < expected
        assert result.tidy()["p_value"][-1] == pytest.approx(expected, rel=1e-5)
        assert "only if there are extra zeros" in words(result)
