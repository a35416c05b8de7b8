"""The checks of models with random effects."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fitline as fl
from fitline.analysis.check.mixed.whitening import Whitening
from fitline.analysis.diagnostics.cases import cases_of
from fitline.analysis.diagnostics.groups import group_pulls

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "mixed_checks.py"))
Study, SOUND, FAULTY, concerns = (SIMULATION[name] for name in ("Study", "SOUND", "FAULTY", "concerns"))


@pytest.mark.slow
def test_sound_models_raise_few_false_alarms():
    found = [concerns(fit(Study(seed, groups, size))) for groups, size, fit in SOUND.values() for seed in range(8)]
    assert np.mean(list(map(bool, found))) < 0.1


@pytest.mark.parametrize("name", FAULTY)
def test_a_planted_fault_comes_first(name):
    fault, fit = FAULTY[name]
    assert sum(concerns(fit(Study(seed)))[:1] == [fault] for seed in range(5)) >= 3


def test_standardized_residuals_are_lme4s():
    fit = fl.lmer("Reaction ~ Days + (Days | Subject)", fl.dataset("sleepstudy"))
    found = cases_of(fit._fit.examined()).influence.standardized
    # resid(m) / sigma(m) / sqrt(1 - hatvalues(m))
    assert found[[0, 7, 56, 179]] == pytest.approx([-0.1826538, -4.3196361, 5.5270053, -0.2490211], rel=1e-4)


def test_whitening_leaves_crossed_rows_independent():
    rng = np.random.default_rng(0)
    codes, columns = [rng.integers(7, size=40), rng.integers(4, size=40)], [rng.normal(size=(k, 40)) for k in (2, 1)]
    covariance = np.eye(40) + sum(np.equal.outer(g, g) * (z.T @ z) for g, z in zip(codes, columns, strict=True))
    whitening = Whitening(codes, columns)
    assert whitening.whitened(whitening.whitened(covariance).T) == pytest.approx(np.eye(40), abs=1e-10)
    assert whitening.within(whitening.whitened(covariance)) == pytest.approx(np.eye(40), abs=1e-10)


def test_a_groups_pull_is_that_of_leaving_it_out():
    s = Study(0, 18)
    fit = s.lmer(y := s.line + s.rng.normal(size=6)[s.g // 3] + s.e, "(1 | block/g)")
    inner, outer, residual = fit.variances().tidy()["variance"]
    covariance = inner * np.equal.outer(s.g, s.g) + outer * np.equal.outer(s.g // 3, s.g // 3)
    covariance += residual * np.eye(s.rows)
    design = np.column_stack([np.ones(s.rows), s.x, s.z])

    def estimate(kept):
        weighted = np.linalg.solve(covariance[np.ix_(kept, kept)], design[kept]).T
        return np.linalg.solve(weighted @ design[kept], weighted @ y[kept]), weighted @ design[kept]

    whole, information = estimate(s.g >= 0)
    shifts = [whole - estimate(s.g // 3 != block)[0] for block in range(6)]
    assert group_pulls(fit._fit, 1).sizes == pytest.approx([np.sqrt(one @ information @ one) for one in shifts])


def test_remedies_keep_the_random_terms_and_run():
    s = Study(1)
    data = s.frame(np.exp(s.line / 2 + s.e / 3))
    remedies = fl.lmer("y ~ x + z + (1 | g)", data).check().remedies
    assert remedies[0].code == 'fl.lmer("log(y) ~ x + z + (1 | g)", data)'
    for remedy in remedies:
        assert "| g)" in remedy.code
        assert eval(remedy.code, {"fl": fl, "data": data}).coef == pytest.approx(remedy.fit.coef)


def test_the_sleep_study_needs_its_slopes():
    found = fl.lmer("Reaction ~ Days + (1 | Subject)", fl.dataset("sleepstudy")).check()
    assert found.concerns == ["random_slopes"]
    assert [one.code for one in found.remedies] == ['fl.lmer("Reaction ~ Days + (1 + Days | Subject)", data)']


def test_a_missing_intercept_is_no_missing_slope():
    s = Study(3)
    found = s.lmer(s.line + s.e, "(0 + x | g)").check(groups="g")
    assert found["random_slopes"].verdict == "ok"
    assert "(1 | g)" in found["independence"].remedies[0].code


def test_clumped_counts_are_offered_the_negative_binomial():
    [remedy] = FAULTY["clumped counts"][1](Study(0)).check()["constant_variance"].remedies
    assert remedy.code == 'fl.glmer("y ~ x + z + (1 | g)", data, family="negative_binomial")'


def test_grouped_counts_are_offered_a_mixed_model_first():
    s = Study(0)
    data = s.frame(s.counts(1 + s.line / 2)).rename({"g": "my plot"})
    mixed, clustered = fl.glm("y ~ x", data, family="poisson").check(groups="my plot")["independence"].remedies
    assert mixed.code == 'fl.glmer("y ~ x + (1 | `my plot`)", data, family="poisson")'
    assert '"cluster"' in clustered.code


def test_a_grouping_that_the_model_lacks_is_added():
    s = Study(0)
    fit = s.lmer(s.line + s.rng.normal(size=12)[s.h] + s.e)
    assert fit.check(groups="g")["independence"].verdict == "ok"
    [remedy] = fit.check(groups="h")["independence"].remedies
    assert "(1 | g)" in remedy.code and "(1 | h)" in remedy.code


def test_a_sample_of_whole_groups_shows_what_happens_within_them():
    s = Study(0, 12_000, 6)
    y = s.line + s.drifting()
    y[777] += 40
    found = s.lmer(y).check(order="t")
    assert found["independence"].verdict == "concern"
    assert found["outliers"].rows == (778,)


def test_the_order_of_the_rows_changes_no_verdict():
    s = Study(0)
    data = s.frame(s.line + s.e + 9 * (s.z == s.z.max()))
    first, second = (fl.lmer("y ~ x + z + (1 | g)", rows).check() for rows in (data, data.sort(pl.col("x"))))
    assert first.concerns == second.concerns
    assert first["influential_groups"].message == second["influential_groups"].message
