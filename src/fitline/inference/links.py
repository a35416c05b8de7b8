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
    ratio: str = ""  # what the exponential of a coefficient is called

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


_LINKS = [
    Link("logit", special.logit, _logistic, "odds ratio"),
    Link("probit", special.ndtri, _normal),
    Link("cloglog", lambda mean: np.log(-np.log1p(-mean)), _extreme_value, "hazard ratio"),
    Link("log", np.log, _exponential, "rate ratio"),
    Link("identity", np.copy, lambda predictor: (np.maximum(predictor, 0), np.ones(len(predictor)))),
    Link("sqrt", np.sqrt, lambda predictor: (np.maximum(predictor, 0) ** 2, 2 * predictor)),
    Link("inverse", np.reciprocal, _reciprocal),
]


def link_named(name: str) -> Link:
    return {link.name: link for link in _LINKS}[name]
