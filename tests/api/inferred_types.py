"""What a type checker must infer. mypy reads this file; nothing runs it."""

from pathlib import Path
from typing import assert_type

import polars as pl
from matplotlib.figure import Figure

import fitline as fl


class IndexedFrame:
    """Has the shape of a pandas frame, since pandas itself is untyped here."""

    iloc: object

    def head(self, n: int = 5) -> IndexedFrame:
        return self


def polars_comes_back(frame: pl.DataFrame) -> None:
    fit = fl.lm("y ~ x", frame)
    assert_type(fit.tidy(), pl.DataFrame)
    assert_type(fit.residuals(), pl.Series)
    assert_type(fit.predict({"x": 1}), pl.DataFrame)
    assert_type(fit.with_errors("HC3").means("g").pairs().tidy(), pl.DataFrame)
    assert_type(fit.plot(), Figure)
    assert_type(fit.vcov()["x", "x"], float)
    assert_type(fl.anova(fit, fit).tidy(), pl.DataFrame)
    assert_type(fl.glm("y ~ x", "data.csv", "poisson").glance(), pl.DataFrame)
    assert_type(fl.rlm("y ~ x", [Path("a.csv"), Path("b.csv")]).augment(), pl.DataFrame)
    assert_type(fl.lm_by("y ~ x", frame.lazy(), "g")["a"].tidy(), pl.DataFrame)
    assert_type(fl.cor({"x": [1.0], "y": [2.0]}).tidy(), pl.DataFrame)
    assert_type(fl.cor_test([1.0], [2.0]).tidy(), pl.DataFrame)


def the_library_that_came_in_comes_back(frame: IndexedFrame) -> None:
    fit = fl.lm("y ~ x", frame)
    assert_type(fit.summary().tidy(), IndexedFrame)
    assert_type(fit.predict({"x": 1}), IndexedFrame)
    assert_type(fit.predict("new.csv"), pl.DataFrame)
    assert_type(fl.lm("y ~ x", [frame, frame]).tidy(), IndexedFrame)
    assert_type(fl.lm("y ~ x", "data.csv").predict(frame), IndexedFrame)
