"""How the errors' standard deviation depends on a column: as a power of it, or by its levels."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.columns import Request
from fitline.data.numerals import short
from fitline.design.factors import LevelIndex, LevelSet
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Call, Name, Node, column, column_names
from fitline.design.formula.parser import parse_expression
from fitline.design.formula.terms import Formula
from fitline.design.r_syntax import RSyntax
from fitline.design.scope import Scope
from fitline.errors import DataError, FormulaError, ModelError, OptionError, listing, quoted
from fitline.fit.model import Model
from fitline.fit.options import Option
from fitline.fit.saving.state import State, require
from fitline.linalg.block import grouped_products
from fitline.spelling import method_name, option_name

VARIANCE = Option("variance", "how the spread changes: power(COLUMN) or by(COLUMN).", metavar="RULE")
MOST_LEVELS = 200  # the degrees of freedom need a matrix for each
SHOWN_LEVELS = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class Spread(ABC):
    """The log of a row's standard deviation is linear in the `values`. A row's key is all that it depends on."""

    function: ClassVar[str]
    key_type: ClassVar[type]

    argument: Node
    values: Vector = field(default_factory=lambda: np.zeros(0))

    @property
    def text(self) -> str:
        return f"{self.function}({self.argument.text})"

    @property
    def node(self) -> Node:
        """What is read from the rows."""
        return self.argument

    @property
    def columns(self) -> list[str]:
        return column_names(self.argument)

    def at(self, values: Vector) -> Self:
        return replace(self, values=values)

    def weights(self, keys: Vector) -> Vector:
        return np.exp(-2 * self.log_ratios(keys, self.values))

    def cross(self, keys: Vector, weights: Vector) -> Matrix:
        """The weighted products of the derivatives of `log_ratios`."""
        return np.array([self.summed(keys, weights * self.log_ratios(keys, one)) for one in np.eye(len(self.values))])

    @abstractmethod
    def learnt(self, fit: Model) -> Self:
        """An even spread on the fit's rows. Refuses rows that can give no estimate."""

    @abstractmethod
    def keys(self, scope: Scope) -> Vector:
        """Missing where the spread is undefined."""

    @abstractmethod
    def log_ratios(self, keys: Vector, values: Vector) -> Vector:
        """Of each row's standard deviation to sigma."""

    @abstractmethod
    def summed(self, keys: Vector, each: Vector) -> Vector:
        """For each value, the sum of `each` times the derivative of `log_ratios`."""

    @abstractmethod
    def products(self, keys: Vector, basis: Matrix) -> Matrix:
        """The same for the products of the basis with itself."""

    @abstractmethod
    def failure(self, keys: Vector, evidence: Vector) -> ModelError:
        """Why there is no estimate. The rows at fault have the least `evidence`."""

    @abstractmethod
    def glance(self, sigma: float) -> dict[str, float]:
        """With sigma as R states it."""

    @abstractmethod
    def lines(self, sigma: float) -> list[str]: ...

    @abstractmethod
    def words(self) -> str: ...

    @abstractmethod
    def r_call(self, syntax: RSyntax) -> str: ...

    def state(self) -> dict[str, Any]:
        return {"rule": self.text, "values": self.values}

    @abstractmethod
    def restored(self, state: State) -> Self: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Power(Spread):
    function, key_type = "power", float

    centre: float = 0.0  # the log at which the standard deviation is sigma; at 0, a power of a year would overflow

    def learnt(self, fit: Model) -> Self:
        name = self.argument.text
        meaning.require_number(self.argument, fit.spec.kinds, self.text)
        sizes, positions = fit.per_row(lambda rows: [rows.scope.finite(self.argument)[0].copy(), rows.scope.indices])
        if sizes.min() <= 0:
            at = int(np.argmax(sizes <= 0))
            raise DataError(
                f"{self.text} needs values above zero, but {name} is {sizes[at]:g} in row "
                f"{fit.source.row_numbers(positions[at : at + 1])[0]}. Leave the row out, or add a constant, as in "
                f"power({name} + {np.floor(-sizes.min()) + 1:g})."
            )
        if np.ptp(sizes) <= 1e-12 * sizes[0]:
            raise DataError(f"{name} is {sizes[0]:g} in every row, so {self.text} has no estimate. Leave variance out.")
        return replace(self, values=np.zeros(1), centre=float(np.log(sizes).mean()))

    def keys(self, scope: Scope) -> Vector:
        sizes = scope.vector(self.argument)
        return np.log(np.where(sizes > 0, sizes, np.nan)) - self.centre

    def log_ratios(self, keys: Vector, values: Vector) -> Vector:
        return np.asarray(keys * values[0])

    def summed(self, keys: Vector, each: Vector) -> Vector:
        return np.array([keys @ each])

    def products(self, keys: Vector, basis: Matrix) -> Matrix:
        return np.asarray((basis * keys) @ basis.T)[None]

    def failure(self, keys: Vector, evidence: Vector) -> ModelError:
        return ModelError(
            f"{self.text} has no estimate: the model can fit the rows at one end of {self.argument.text} exactly, so "
            "the power runs without bound. Use more rows, or state the spread yourself with weights in lm or nls."
        )

    def glance(self, sigma: float) -> dict[str, float]:
        with np.errstate(over="ignore"):
            return {"power": float(self.values[0]), "sigma": float(sigma * np.exp(-self.values[0] * self.centre))}

    def lines(self, sigma: float) -> list[str]:
        found, text = self.glance(sigma), self.argument.text
        base = text if isinstance(self.argument, Name | Call) else f"({text})"
        return [f"Standard deviation of the errors: {short(found['sigma'])} * {base}^{short(found['power'])}"]

    def words(self) -> str:
        return f"a standard deviation proportional to an estimated power of {self.argument.text}"

    def r_call(self, syntax: RSyntax) -> str:
        return f"nlme::varPower(form = ~ {syntax.expression(self.argument)})"

    def state(self) -> dict[str, Any]:
        return super().state() | {"centre": self.centre}

    def restored(self, state: State) -> Self:
        return replace(self, values=state.vector("values", 1), centre=state.number("centre"))


@dataclass(frozen=True, eq=False, kw_only=True)
class Ratios(Spread):
    """The values are the logs of each later level's ratio to the first."""

    function, key_type = "by", np.intp

    levels: Sequence[str] = ()

    @cached_property
    def node(self) -> Node:
        return as_factor(self.argument)

    def learnt(self, fit: Model) -> Self:
        name = self.argument.text
        seen = fit.fold(
            lambda rows: LevelSet.of(self.node, rows.scope.labels(self.node), limited=False), LevelSet.merge
        )
        if len(seen) > MOST_LEVELS:
            raise ModelError(
                f"{name} has {len(seen):,} levels, and {self.text} takes at most {MOST_LEVELS}. Pool some, or use "
                f"power({name}) if it is a measurement."
            )
        if len(seen) < 2:
            raise DataError(f"{name} has only one level in the rows used, so no spreads differ. Leave variance out.")
        found = replace(self, levels=seen.in_order(), values=np.zeros(len(seen) - 1))
        counts = np.bincount(fit.per_row(lambda rows: [found.keys(rows.scope)])[0])
        if lone := [quoted(found.levels[at]) for at in np.flatnonzero(counts == 1).tolist()]:
            raise DataError(
                f"{self.text} needs two rows or more at each level, but there is only one where {name} is "
                f"{listing(lone[:10], len(lone))}. Pool such a level with another, or leave it out."
            )
        return found

    def keys(self, scope: Scope) -> Any:
        return LevelIndex(self.levels, scope.kinds).codes(self.node, scope)

    def log_ratios(self, keys: Any, values: Vector) -> Vector:
        return np.asarray(np.append(0.0, values).take(keys))

    def summed(self, keys: Any, each: Vector) -> Vector:
        return np.asarray(np.bincount(keys, each, len(self.levels))[1:], float)

    def cross(self, keys: Vector, weights: Vector) -> Matrix:
        return np.diag(self.summed(keys, weights))

    def products(self, keys: Any, basis: Matrix) -> Matrix:
        return grouped_products(basis, keys, len(self.levels)).transpose(2, 0, 1)[1:]

    def failure(self, keys: Any, evidence: Vector) -> ModelError:
        level = self.levels[int(np.argmin(np.bincount(keys, evidence) / np.bincount(keys)))]
        return ModelError(
            f"{self.text} has no estimate: where {self.argument.text} is {quoted(level)} the model can fit the rows "
            "exactly, which leaves no spread. Pool that level with another, or leave it out."
        )

    @property
    def ratios(self) -> dict[str, float]:
        return dict(zip(self.levels, [1.0, *np.exp(self.values).tolist()], strict=True))

    def glance(self, sigma: float) -> dict[str, float]:
        return {f"ratio_{level}": ratio for level, ratio in self.ratios.items()} | {"sigma": sigma}

    def lines(self, sigma: float) -> list[str]:
        shown = list(self.ratios.items())[:SHOWN_LEVELS]
        width = max(len(level) for level, _ in shown)
        lines = [f"Standard deviation of the errors by {self.argument.text}, and its ratio to the first:"]
        lines += [f"  {level:<{width}}  {short(sigma * ratio):>9}  {short(ratio):>9}" for level, ratio in shown]
        if len(shown) < len(self.levels):
            lines.append(f"  {method_name('glance')} has the ratios of all {len(self.levels)} levels.")
        return lines

    def words(self) -> str:
        return f"a standard deviation for each level of {self.argument.text}"

    def r_call(self, syntax: RSyntax) -> str:
        return f"nlme::varIdent(form = ~ 1 | {syntax.expression(self.argument)})"

    def state(self) -> dict[str, Any]:
        return super().state() | {"levels": self.levels}

    def restored(self, state: State) -> Self:
        levels = state.texts("levels")
        require(len(levels) > 1, "levels")
        return replace(self, levels=levels, values=state.vector("values", len(levels) - 1))


def as_factor(node: Node) -> Call:
    return Call(node.text, node.start, "factor", {"x": node})


def spread_named(rule: object, names: Sequence[str]) -> Spread:
    """The spread that `variance=` asks for, on data with columns of these names."""
    found = re.fullmatch(r"\s*(power|by)\s*\((.+)\)\s*", rule) if isinstance(rule, str) else None
    hint = f"{option_name('variance')} must be one rule, such as 'power(dbh)' or 'by(site)', not {rule!r}."
    if not found:
        raise OptionError(hint)
    inner = found[2].strip()
    try:
        argument = column(inner) if inner in names else parse_expression(inner)
    except FormulaError as error:
        raise OptionError(f"{hint} {error}") from None
    if not column_names(argument) or meaning.learners(argument):
        raise OptionError(f"{hint} It takes a column, or plain arithmetic on columns.")
    return Power(argument=argument) if found[1] == "power" else Ratios(argument=argument)


def restored_spread(state: State, names: Sequence[str]) -> Spread:
    spread = spread_named(state.text("rule"), names).restored(state)
    require(set(spread.columns) <= set(names), "spread")
    return spread


def further_columns(formula: Formula, nodes: Sequence[Node], spread: Spread | None) -> Request:
    """What the nodes and the spread read, in roles that serve the formula too."""
    if spread:
        if set(column_names(formula.response)) <= set(spread.columns):
            raise OptionError(
                f"{spread.text} would weight each row by its own response, which biases the fit. Name a predictor."
            )
        nodes = [*nodes, spread.node]
    roles = meaning.roles([*formula.variables, formula.response, *formula.offsets, *nodes])
    return {name: roles[name] for name in column_names(*nodes)}
