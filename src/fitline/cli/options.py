"""The options that say which model to fit, shared by every command that fits one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from fitline.analysis.fitting import fitted
from fitline.api.model import Model
from fitline.backends.sources import source_of
from fitline.errors import OptionError, quoted
from fitline.fit.recipe import Recipe
from fitline.fit.registry import KINDS, sought_names

ERRORS = ["HC0", "HC1", "HC2", "HC3", "HAC", "cluster", "bootstrap"]
_OPTIONS = {
    "weights": click.option("--weights", metavar="COLUMN", help="A column of weights, or an expression like 1/x^2."),
    "method": click.option("--method", type=click.Choice(list(KINDS)), help="The kind of model; by default lm."),
    "family": click.option("--family", help="For glm: binomial, quasibinomial, poisson, quasipoisson or gamma."),
    "link": click.option("--link", help="For glm: a link other than the family's usual one."),
    "start": click.option("--start", metavar="NAME=VALUE", multiple=True, help="For nls: a starting value."),
    "penalty": click.option("--penalty", type=float, help="For ridge; by default cross-validation chooses."),
    "components": click.option("--components", type=int, help="For pcr; by default cross-validation chooses."),
    "ar1": click.option("--ar1", metavar="COLUMN", help="For gls: the column of times."),
    "slope": click.option("--slope", type=float, help="For sma: a slope to test."),
    "variance_ratio": click.option("--variance-ratio", type=float, help="For deming: y's error variance over x's."),
    "errors": click.option(
        "--errors", type=click.Choice(ERRORS, case_sensitive=False), help="For lm: other standard errors."
    ),
    "lags": click.option("--lags", type=int, help="For HAC errors."),
    "cluster": click.option("--cluster", metavar="COLUMN", help="For clustered errors: each row's cluster."),
    "seed": click.option("--seed", type=int, help="For bootstrap errors."),
    "scheduler": click.option(
        "--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster, which must see the files."
    ),
}
_OWNERS = {
    "family": "glm",
    "link": "glm",
    "start": "nls",
    "penalty": "ridge",
    "components": "pcr",
    "ar1": "gls",
    "slope": "sma",
    "variance_ratio": "deming",
}
_ERROR_OWNERS = {"lags": "HAC", "cluster": "cluster", "seed": "bootstrap"}


@dataclass(frozen=True, slots=True)
class Fitter:
    """The options that were given. Calling it fits a formula."""

    given: dict[str, Any]

    def recipe(self, formula: str) -> Recipe:
        given = self.given
        own = {name: value for name, value in given.items() if name in _OWNERS}
        kind = given.get("method") or next((_OWNERS[name] for name in own), "lm")
        errors = {("by" if name == "cluster" else name): given[name] for name in _ERROR_OWNERS if name in given}
        if errors or "errors" in given:
            errors = {
                "kind": given.get("errors") or next(one for name, one in _ERROR_OWNERS.items() if name in given),
                **errors,
            }
        strays = [name for name in own if _OWNERS[name] != kind]
        if errors and kind != "lm":
            strays.append("errors")
        if "weights" in given and kind in ("gls", "sma", "deming"):
            strays.append("weights")
        if strays:
            raise OptionError(f"--{strays[0].replace('_', '-')} does not apply to {kind}.")
        if "start" in own:
            own["start"] = {
                name: number(values[-1], "--start") for name, values in assignments(own["start"], "--start").items()
            }
        required = {"glm": {"family": None}, "gls": {"ar1": None}}.get(kind, {})
        return Recipe(
            kind, formula, required | own | ({"weights": given["weights"]} if "weights" in given else {}), errors
        )

    def source(self, data: Any, formula: str) -> Any:
        sought = sought_names(self.recipe(formula))
        if "scheduler" not in self.given:
            return source_of(data, sought)
        from fitline.backends.remote_files import RemoteFiles

        return RemoteFiles.of(data, sought)

    def __call__(self, data: Any, formula: str) -> Any:
        return Model._of(fitted(self.recipe(formula), self.source(data, formula)))


def model_options(work: Callable[..., object]) -> Callable[..., object]:
    """The options, handed on as one `fitter`."""

    @wraps(work)
    def run(**arguments: Any) -> object:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) not in (None, ())}
        if "scheduler" in given:
            from fitline.backends.remote_files import connected

        with connected(given["scheduler"]) if "scheduler" in given else nullcontext():
            return work(fitter=Fitter(given), **arguments)

    for option in reversed(_OPTIONS.values()):
        run = option(run)
    return run


def method_of(model: Any, name: str) -> Any:
    if not hasattr(model, name):
        raise OptionError(f"{name} does not apply to {model._fit.title}.")
    return getattr(model, name)


def assignments(texts: Any, option: str) -> dict[str, list[str]]:
    """The values after each NAME=, from texts such as a=1,2,b=3."""
    values: dict[str, list[str]] = {}
    for text in texts:
        name = None
        for piece in text.split(","):
            before, equals, after = piece.partition("=")
            if equals:
                name, piece = before.strip().strip("`"), after
            if name is None:
                raise OptionError(f"{option} takes NAME=VALUE, as in Temp=80, not {quoted(text)}.")
            values.setdefault(name, []).append(piece)
    return values


def number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise OptionError(f"{option} needs a number, not {quoted(text)}.") from None
