"""The options that say which model to fit, shared by every command that fits one."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from fitline.analysis.fitting import fitted, sought_names
from fitline.api.classes import public
from fitline.backends.sources import source_of
from fitline.design.formula.additive import has_smooths
from fitline.design.formula.random import has_random_terms
from fitline.design.formula.shorthand import has_shorthand
from fitline.design.formula.terms import sides
from fitline.errors import OptionError, listing, quoted
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Curved, Linearisation
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.options import SUBSET, Option
from fitline.fit.recipe import Recipe
from fitline.fit.registry import every_kind, kind_named
from fitline.spelling import flag_of

ERRORS = ["HC0", "HC1", "HC2", "HC3", "HAC", "cluster", "CR1", "bootstrap"]
_KINDS = every_kind()


def _key(option: Option) -> str:
    return option.flag or option.name


def _owners(name: str) -> list[type[Model]]:
    return [kind for kind in _KINDS if any(_key(option) == name for option in kind.takes)]


def _implies(name: str, kind: type[Model]) -> bool:
    return any(_key(option) == name and option.implies_kind for option in kind.takes)


def _as_click(option: Option) -> Any:
    owners = listing(kind.kind for kind in _owners(_key(option)))
    return click.option(
        f"{flag_of(option.name)}/{flag_of(option.opposite)}" if option.opposite else flag_of(_key(option)),
        type=str if option.type is dict else option.type,
        multiple=option.type is dict,
        is_flag=option.type is bool,
        default=None,
        metavar=option.metavar,
        help=f"For {owners}: {option.help}" if option.implies_kind else option.help,
    )


_OF_KINDS = {_key(option): option for kind in _KINDS for option in kind.takes}
_OPTIONS = {
    "method": click.option(
        "--method",
        type=click.Choice([kind.kind for kind in _KINDS]),
        help="The kind of model; by default the formula and the options choose it.",
    ),
    **{name: _as_click(option) for name, option in _OF_KINDS.items()},
    "subset": _as_click(SUBSET),
    "errors": click.option(
        "--errors", type=click.Choice(ERRORS, case_sensitive=False), help="For lm, glm and nls: other standard errors."
    ),
    "lags": click.option("--lags", type=int, help="For HAC errors: those of Newey and West."),
    "cluster": click.option("--cluster", metavar="COLUMN", help="For clustered errors: each row's cluster."),
    "seed": click.option("--seed", type=int, help="For bootstrap errors."),
    "scheduler": click.option(
        "--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster, which must see the files."
    ),
}
_ERROR_OWNERS = {"lags": "HAC", "cluster": "cluster", "seed": "bootstrap"}


@dataclass(frozen=True, slots=True)
class Fitter:
    """The options that were given. Calling it fits a formula."""

    given: dict[str, Any]

    def kind(self, formula: str) -> type[Model]:
        """The one that was named, or else the first that suits the formula and the options."""
        if "method" in self.given:
            return kind_named(self.given["method"])
        implying = [name for name in self.given if name in _OF_KINDS and _OF_KINDS[name].implies_kind]
        suitable = [kind for kind in _KINDS if issubclass(kind, Mixed) == has_random_terms(formula)]
        if has_smooths(formula):
            suitable = [kind for kind in _KINDS if issubclass(kind, Additive)]
        elif has_shorthand(sides(formula)[1]):
            suitable = [kind for kind in _KINDS if issubclass(kind, Curved)]
        implied = (kind for name in implying for kind in suitable if _implies(name, kind))
        return next(implied, suitable[0])

    def flag(self, name: str) -> str:
        """As it was given."""
        opposite = _OF_KINDS[name].opposite if name in _OF_KINDS else None
        return flag_of(opposite if opposite and not self.given[name] else name)

    def recipe(self, formula: str) -> Recipe:
        kind, errors = self.kind(formula), self._errors()
        own = {name: _parsed(_OF_KINDS[name], value) for name, value in self.given.items() if name in _OF_KINDS}
        strays = [name for name in own if kind not in _owners(name)]
        if errors and not (issubclass(kind, Linearisation) and kind.has_leverage):
            strays.append("errors")
        if strays:
            raise OptionError(f"{self.flag(strays[0])} does not apply to {kind.kind}.")
        options = {_OF_KINDS[key].name: value for key, value in own.items()}
        if "subset" in self.given:
            options["subset"] = self.given["subset"]
        return Recipe(kind.kind, formula, options, errors)

    def _errors(self) -> dict[str, Any]:
        """The arguments of `with_errors`, whose kind an option may imply."""
        named = [name for name in _ERROR_OWNERS if name in self.given]
        if not named and "errors" not in self.given:
            return {}
        options = {("by" if name == "cluster" else name): self.given[name] for name in named}
        return {"kind": self.given.get("errors") or _ERROR_OWNERS[named[0]], **options}

    def source(self, data: Any, formula: str) -> Any:
        sought = sought_names(self.recipe(formula))
        if "scheduler" not in self.given:
            return source_of(data, sought)
        from fitline.backends.remote_files import RemoteFiles

        return RemoteFiles.of(data, sought)

    def __call__(self, data: Any, formula: str) -> Any:
        return public(fitted(self.recipe(formula), self.source(data, formula)))


def _parsed(option: Option, value: Any) -> Any:
    if option.type is not dict:
        return value
    flag = flag_of(option.name)
    return {name: number(values[-1], flag) for name, values in assignments(value, flag).items()}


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
