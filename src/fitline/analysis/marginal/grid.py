"""Rows made up to ask a model something: each factor at its levels, and each number at its mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.data.columns import DATED, Chunk, Column, Labels, Numbers
from fitline.data.levels import level_name, level_number
from fitline.data.sources.views import ChunkSource
from fitline.design.bases.intervals import Cut
from fitline.design.bases.table import bases_in
from fitline.design.factors import LevelSet
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Call, Name, Node, column, column_names
from fitline.design.formula.synonyms import in_r
from fitline.design.reader import Reader, Rows
from fitline.errors import ModelError, OptionError, nearest, quoted
from fitline.fit.capabilities import LinearPredictor
from fitline.fit.model import Model
from fitline.fit.nesting import Nest
from fitline.fit.prediction import predict
from fitline.spelling import option, option_name

MOST_CELLS = 30_000_000
FEW_DAYS = 10  # within so short a span, a date alone does not say when


class Day(float):
    """A date as the model counts it, with the text that a reader knows it by."""

    text: str

    @classmethod
    def written(cls, count: float, text: str) -> Day:
        day = cls(count)
        day.text = text
        return day


@dataclass(frozen=True)
class Grid:
    """R's emmeans calls this the reference grid. Levels are text, and numbers are floats."""

    fit: Model

    @cached_property
    def factors(self) -> dict[str, str]:
        """The columns that enter the model as factors, with the variable by which each does."""
        spec, found = self.fit.spec, dict[str, str]()
        for node in spec.formula.variables:
            if node.text in spec.levels and self._stands_for_its_column(node):
                found.setdefault(column_names(node)[0], node.text)
        return found

    def _stands_for_its_column(self, factor: Node) -> bool:
        """Whether the factor's level says all that the model needs to know of the column."""
        if not isinstance(factor, Call):
            return isinstance(factor, Name)
        if not isinstance(inner := factor.arguments["x"], Name) or factor.function == "ifelse":
            return False
        formula = self.fit.spec.formula
        others = [node for node in (*formula.variables, *formula.offsets) if node.text != factor.text]
        return factor.function != "cut" or inner.name not in column_names(*others)

    def _numbers(self, name: str, levels: Sequence[str]) -> list[float]:
        """A value of a numeric column for each of these levels of its factor."""
        spec = self.fit.spec
        for basis in bases_in(*spec.formula.variables):
            if isinstance(basis, Cut) and basis.call.text == self.factors.get(name):
                typical = basis.typical(*self.fit.span(name), spec.learnt)
                return [typical[level] for level in levels]
        return [_number(level, spec.kinds[name]) for level in levels]

    @cached_property
    def levels(self) -> dict[str, list[Any]]:
        """Those of the factors, and of any text that is only compared."""
        spec = self.fit.spec
        found = {name: list(spec.levels[text]) for name, text in self.factors.items()}
        lacking = [name for name in spec.predictors if name in spec.reader.labelled and name not in found]
        return found | {name: self._survey[1][name].in_order() for name in lacking}

    @cached_property
    def numeric(self) -> list[str]:
        return [name for name in self.fit.spec.predictors if name not in self.levels]

    @cached_property
    def only_random(self) -> set[str]:
        """The columns that only random terms use, on which the population's line does not depend."""
        formula = self.fit.spec.formula
        fixed = column_names(*(node for term in formula.terms for node in term), *formula.offsets)
        return {name for term in formula.random for name in column_names(*term.design.variables)} - set(fixed)

    @cached_property
    def nests(self) -> list[Nest]:
        """Those among factors that are plain columns."""
        found, plain = self.fit.nests if isinstance(self.fit, LinearPredictor) else [], set(self.factors.values())
        return [nest for nest in found if {nest.inner, *nest.outers} <= plain]

    def outers(self, name: str) -> list[str]:
        """The factors in which this one is nested."""
        texts = [text for nest in self.nests if nest.inner == self.factors.get(name) for text in nest.outers]
        return [other for other, text in self.factors.items() if text in texts]

    @cached_property
    def numeric_variables(self) -> list[str]:
        """The formula's variables that are one number for each row."""
        spec = self.fit.spec
        return [node.text for node in spec.formula.variables if meaning.yields(node, spec.kinds) == "number"]

    def partners(self, name: str) -> list[str]:
        """The predictors that share a term with this one, and so change what goes with it."""
        terms = [column_names(*term) for term in self.fit.spec.formula.terms]
        if zeros := self.fit.spec.formula.zeros:  # a chance is not linear in its predictors
            terms.append(column_names(*zeros.variables))
        sharing = dict.fromkeys(other for term in terms if name in term for other in term if other != name)
        return [other for other in sharing if other in self.fit.spec.predictors and name not in self.outers(other)]

    def shown(self, name: str, value: Any) -> str:
        """A column's value for a sentence."""
        if name in self.levels:
            return str(value)
        low, high = self.fit.span(name)
        if self.fit.spec.kinds[name] in DATED:
            timed = high - low < FEW_DAYS and bool(low % 1 or high % 1)
            moment = np.datetime64(round(value * 1440), "m")
            return str(moment if timed else moment.astype("datetime64[D]")).replace("T", " ")
        digits = max(6, 4 + int(np.log10(max(abs(value) / (high - low or 1.0), 1))))
        return f"{value:.{digits}g}"

    def roughly(self, name: str, value: float) -> str:
        """A number for a sentence, to three digits of itself or of its column's range, whichever is finer."""
        size = min(np.ptp(self.fit.span(name)) or 1.0, abs(value) or 1.0)
        if self.fit.spec.kinds[name] not in DATED:
            value = round(value, max(2 - int(np.floor(np.log10(size))), 0))
        return self.shown(name, value)

    def mean(self, name: str) -> float:
        return float(self._survey[0][0, self.fit.spec.reader.slots[name] - 1] / self.fit.tally.used)

    def values(self, name: str) -> list[Any]:
        """As in emmeans, a number that takes only two values counts as a factor."""
        if name in self.levels:
            return self.levels[name]
        between = self._survey[0][1, self.fit.spec.reader.slots[name] - 1]
        return [self.mean(name)] if between else list(dict.fromkeys(self.fit.span(name)))

    @cached_property
    def _survey(self) -> tuple[Matrix, dict[str, LevelSet]]:
        """Each numeric column's sum and its count of values between its ends, and each other column's labels."""
        tally, predictors = self.fit.tally, self.fit.spec.predictors

        def step(rows: Rows) -> tuple[Matrix, dict[str, LevelSet]]:
            numbers = rows.scope.numbers[1:]
            between = (numbers > tally.lowest[:, None]) & (numbers < tally.highest[:, None])
            labels = {
                name: LevelSet.of(column(name), one, limited=False)
                for name, one in rows.scope.labelled.items()
                if name in predictors
            }
            return np.array([numbers.sum(axis=1), between.sum(axis=1)]), labels

        return self.fit.fold(step, lambda a, b: (a[0] + b[0], {name: a[1][name].merge(b[1][name]) for name in a[1]}))

    def column(self, given: Any) -> str:
        """The column that the caller means by its name, or by a variable such as factor(Month)."""
        spec = self.fit.spec
        named = {node.text: names[0] for node in spec.formula.variables if len(names := column_names(node)) == 1}
        named |= {name: name for name in spec.predictors}
        if isinstance(given, str) and given not in named:
            given = in_r(given)
        if not isinstance(given, str) or given not in named:
            raise OptionError(
                f"The model has no predictor {quoted(given)}. {nearest(str(given), spec.predictors, 'predictors')}"
            )
        return named[given]

    def settings(self, at: Any) -> dict[str, list[Any]]:
        """The values that the caller chose for some columns."""
        if not isinstance(at, Mapping | None):
            raise OptionError("at gives values for some predictors, as in at={'x': [10, 20]}.")
        found = {}
        for given, values in (at or {}).items():
            name, values = self.column(given), list(values) if np.ndim(values) else [values]
            if name not in self.levels and self.fit.spec.kinds[name] in DATED:
                values = [_day(name, one) for one in values]
            if name not in self.levels and not all(isinstance(one, Real) and np.isfinite(float(one)) for one in values):
                raise OptionError(f"{option_name('at')} needs numbers for {name}, not {values!r}.")
            found[name] = list(map(level_name if name in self.levels else _as_float, values))
            known = self.levels.get(name, found[name])
            if unknown := [str(one) for one in found[name] or [""] if one not in known]:
                raise OptionError(
                    f"{name} has no level {quoted(unknown[0])}. {nearest(unknown[0], list(map(str, known)), 'levels')}"
                )
        return found

    def chunk(self, columns: Mapping[str, tuple[Any, Any]], rows: int) -> Chunk:
        """Each column is given as some values, and which of them each row has."""
        made: dict[str, Column] = {}
        for name, (values, picks) in columns.items():
            kind, picks = self.fit.spec.kinds[name], np.broadcast_to(picks, rows)
            if name in self.levels:  # the model's own levels know their codes
                own = {level: level for level in self.levels[name]}
                values = [own.get(one, one) for one in values]
            if kind == "text" or kind == "coded":
                made[name] = Labels(picks, values, kind=kind)
            else:
                numbers = self._numbers(name, values) if name in self.levels else values
                made[name] = Numbers(np.asarray(numbers, float).take(picks), kind)
        return Chunk(made, rows)

    def crossed(self, axes: Mapping[str, Sequence[Any]]) -> Chunk:
        """Every combination, with the last column varying fastest."""
        rows = limited(prod(map(len, axes.values())), self.fit.spec.width)
        return self.picked(axes, np.arange(rows))

    def picked(self, axes: Mapping[str, Sequence[Any]], positions: Indices) -> Chunk:
        picks = picks_at(axes, positions)
        return self.chunk({name: (values, picks[name]) for name, values in axes.items()}, len(positions))

    def rows(self, chunk: Chunk) -> Rows:
        spec = self.fit.spec
        with np.errstate(all="ignore"):
            return Reader(spec.predictors, spec.kinds, None).usable(chunk, slice(0, chunk.rows), spec.learnt)

    def predicted(
        self,
        chunk: Chunk,
        interval: str | None = None,
        level: float = 0.95,
        weights: Any = None,
        as_fitted: bool = False,
        to_edge: bool = False,
    ) -> Matrix:
        """The prediction and its limits on the scale of the data; missing where a term is undefined."""
        spec, back = self.fit.spec, "median" if self.fit.transform.steps and not as_fitted else None
        with np.errstate(all="ignore"):
            scope = Reader(spec.predictors, spec.kinds, None).every_row(chunk, slice(0, chunk.rows), spec.learnt)
            defined = np.ones(chunk.rows, bool)
            for node in (*spec.formula.variables, *spec.formula.offsets):
                defined &= node.text in spec.levels or scope.defined(node)
            if isinstance(weights, str) and spec.reader.weights:
                defined &= scope.defined(spec.reader.weights) & (scope.vector(spec.reader.weights) > 0)
            found = predict(
                self.fit,
                ChunkSource(chunk.take(np.flatnonzero(defined))),
                interval,
                level,
                weights,
                back,
                to_edge=to_edge,
            )
        result = np.full((3, chunk.rows), np.nan)
        result[:, defined] = found.fit, found.lower, found.upper
        return result


def limited(rows: int, width: int) -> int:
    if rows * width > MOST_CELLS:
        raise ModelError(
            f"The factors' levels make {rows:,} combinations, which is too many. Fix some with {option('at')}."
        )
    return rows


def picks_at(axes: Mapping[str, Sequence[Any]], positions: Indices) -> dict[str, Indices]:
    """Which of its values each column has at some positions among all the combinations."""
    shape = [len(values) for values in axes.values()]
    return {name: positions // prod(shape[at + 1 :]) % shape[at] for at, name in enumerate(axes)}


def _day(name: str, given: Any) -> Any:
    """A number is already a count of days."""
    if isinstance(given, Real):
        return given
    try:
        return Day.written(_number(given, "date"), level_name(given))
    except TypeError, ValueError:
        raise OptionError(f"{option_name('at')} needs dates for {name}, such as '2024-05-31', not {given!r}.") from None


def _as_float(given: Any) -> float:
    return given if isinstance(given, Day) else float(given)


def _number(level: str, kind: str) -> float:
    if kind in DATED:
        return float((np.datetime64(level) - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    if kind in ("duration", "time"):
        hours, minutes, seconds = map(float, level.removeprefix("-").split(":"))
        days = (hours * 3600 + minutes * 60 + seconds) / 86_400
        return -days if level.startswith("-") else days
    return float(level == "TRUE") if kind == "logical" else level_number(level)
