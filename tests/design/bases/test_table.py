"""The laws of every basis, and a new one that needs only its entry in the table."""

import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, assert_same_fit

import fitline as fl
from fitline.design.bases.basis import Basis
from fitline.design.bases.table import BASES, bases_in
from fitline.design.formula.terms import expand

X = np.random.default_rng(2).uniform(10, 20, 60)
CALLS = ["mean(x)", "center(x)", "scale(x)", "scale(x, center = FALSE)", "scale(x, scale = F)", "poly(x)", "poly(x, 4)"]
CALLS += ["ns(x, 4)", "bs(x, 5)", "bs(x, knots = c(12, 15))"]


def basis_for(text):
    [basis] = bases_in(*expand(f"y ~ {text}", ()).variables)
    return basis


def columns(basis, state):
    return basis.columns(X, {basis.call.text: basis.settled(state)})


def test_every_basis_is_tried():
    assert {basis_for(text).call.function for text in CALLS} == BASES.keys() - {
        "s",
        "te",
        "cut",
    }  # which have their own


@pytest.mark.parametrize("text", CALLS)
@pytest.mark.parametrize("cut", [0, 1, 25])
def test_merged_parts_learn_what_the_whole_does(text, cut):
    basis = basis_for(text)
    merged = basis.learn(X[cut:]).merge(basis.learn(X[:cut]))
    np.testing.assert_allclose(columns(basis, merged), columns(basis, basis.learn(X)), atol=1e-12)


@pytest.mark.parametrize("text", CALLS)
def test_a_saved_state_gives_the_same_bits(text):
    basis = basis_for(text)
    state = basis.settled(basis.learn(X))
    loaded = basis.from_json(json.loads(json.dumps(basis.to_json(state), allow_nan=False)))
    np.testing.assert_array_equal(columns(basis, loaded), columns(basis, state))


@pytest.mark.parametrize(
    "change",
    [
        {"degree": 3},
        {"count": 0},
        {"mean": "nan"},
        {"centres": [0]},
        {"spreads": [1, 0]},
        {"centres": [0], "spreads": []},
    ],
)
def test_an_inconsistent_state_is_refused(change):
    basis = basis_for("poly(x, 2)")
    with pytest.raises(ValueError, match="moments"):
        basis.from_json(basis.to_json(basis.learn(X)) | change)


@dataclass(frozen=True)
class Span:
    low: float
    high: float

    def merge(self, other):
        return Span(min(self.low, other.low), max(self.high, other.high))

    def take(self, rows):
        return Span(self.low[rows], self.high[rows]) if np.ndim(self.low) else self


class Hinge(Basis):
    """A linear spline with a knot in the middle of the range."""

    gives_matrix = True
    suffixes = ("line", "bend")

    def learn(self, values):
        return Span(values.min(initial=np.inf), values.max(initial=-np.inf))

    def shortfall(self, state):
        return None if state.low < state.high else f"{self.call.text} needs a range."

    def stacked(self, states):
        return Span(*np.transpose([(one.low, one.high) if one else (0, 1) for one in states]))

    def columns(self, values, learnt):
        span = learnt[self.call.text]
        return np.array([values, np.maximum(values - (span.low + span.high) / 2, 0)])

    def to_json(self, state):
        return {"low": float(state.low), "high": float(state.high)}

    def from_json(self, saved):
        return Span(**saved)


def test_a_new_basis_fits_predicts_and_learns_by_group(plots, monkeypatch):
    monkeypatch.setitem(BASES, "hinge", Hinge)
    bend = (pl.col("x") - (pl.col("x").min() + pl.col("x").max()) / 2).clip(0)
    written_out = plots.with_columns(bend=bend)
    fit, expected = fl.lm("y ~ hinge(x)", [plots[:150], plots[150:]]), fl.lm("y ~ x + bend", written_out)
    assert fit.tidy()["term"].to_list() == ["(Intercept)", "hinge(x)line", "hinge(x)bend"]
    assert_same_fit(fit, expected)
    assert_columns(fit.predict(plots[:3]), {"fit": expected.predict(written_out[:3])["fit"].to_list()})
    by_hand = fl.lm_by("y ~ x + bend", plots.with_columns(bend=bend.over("g")), by="g")
    assert_same_fit(fl.lm_by("y ~ hinge(x)", plots, by="g"), by_hand, rtol=1e-8)
