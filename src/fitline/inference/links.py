"""The links between a linear predictor and the mean of the response."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fitline.arrays import Vector


@dataclass(frozen=True, slots=True)
class Link:
    name: str
    forward: Callable[[Vector], Vector]
    inverse: Callable[[Vector], tuple[Vector, Vector]]  # the mean and its derivative
    bend: Callable[[Vector], Any]  # the mean's second derivative over its first
    ratio: str = ""  # what the exponential of a coefficient is called
    # For a share: the logs of the mean, of its complement and of its derivative, which keep their digits in the tails.
    logs: Callable[[Vector], tuple[Vector, Vector, Vector]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return link_named, (self.name,)


def _logistic(predictor: Vector) -> tuple[Vector, Vector]:
    odds = np.exp(np.clip(predictor, -36, 36))  # beyond this, a share rounds to 1
    rest = np.reciprocal(odds + 1)
    odds *= rest
    return odds, np.multiply(odds, rest, out=rest)


def _exponential(predictor: Vector) -> tuple[Vector, Vector]:
    mean = np.exp(np.maximum(predictor, -690))
    return mean, mean


def _normal(predictor: Vector) -> tuple[Vector, Vector]:
    bounded = np.clip(predictor, -8, 8)
    return special.ndtr(bounded), np.exp(-(bounded**2) / 2) / np.sqrt(2 * np.pi)


def _extreme_value(predictor: Vector) -> tuple[Vector, Vector]:
    hazard = np.exp(np.clip(predictor, -36, 3.5))
    return -np.expm1(-hazard), hazard * np.exp(-hazard)


def _reciprocal(predictor: Vector) -> tuple[Vector, Vector]:
    mean = 1 / np.maximum(predictor, 0)
    return mean, -(mean**2)


def _logistic_logs(predictor: Vector) -> tuple[Vector, Vector, Vector]:
    shared = np.log1p(np.exp(-np.abs(predictor)))  # as exact as SciPy's log_expit, and several times as fast
    yes, no = np.minimum(predictor, 0) - shared, np.minimum(-predictor, 0) - shared
    return yes, no, yes + no


def _normal_logs(predictor: Vector) -> tuple[Vector, Vector, Vector]:
    return special.log_ndtr(predictor), special.log_ndtr(-predictor), -(predictor**2 + np.log(2 * np.pi)) / 2


def _hazard(predictor: Vector) -> Vector:
    return np.exp(np.minimum(predictor, 15))  # beyond this, rounding swamps the predictor in their difference


def _extreme_value_logs(predictor: Vector) -> tuple[Vector, Vector, Vector]:
    hazard = _hazard(predictor)
    return np.where(predictor < -36, predictor, np.log(-np.expm1(-hazard))), -hazard, np.minimum(predictor, 15) - hazard


def _exponential_logs(predictor: Vector) -> tuple[Vector, Vector, Vector]:
    return predictor, np.log(-np.expm1(predictor)), predictor


_LINKS = [
    Link("logit", special.logit, _logistic, bend=lambda x: -np.tanh(x / 2), ratio="odds ratio", logs=_logistic_logs),
    Link("probit", special.ndtri, _normal, bend=np.negative, logs=_normal_logs),
    Link(
        "cloglog",
        lambda mean: np.log(-np.log1p(-mean)),
        _extreme_value,
        bend=lambda x: 1 - _hazard(x),
        ratio="hazard ratio",
        logs=_extreme_value_logs,
    ),
    Link("log", np.log, _exponential, bend=lambda _: 1.0, ratio="rate ratio", logs=_exponential_logs),
    Link("identity", np.copy, lambda x: (np.maximum(x, 0), np.ones(len(x))), bend=lambda _: 0.0),
    Link("sqrt", np.sqrt, lambda x: (np.maximum(x, 0) ** 2, 2 * x), bend=np.reciprocal),
    Link("inverse", np.reciprocal, _reciprocal, bend=lambda x: -2 / x),
]


def link_named(name: str) -> Link:
    return {link.name: link for link in _LINKS}[name]
