"""Marginal means and slopes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from fitline.analysis.marginal.averages import averaged, existing_cells, gradient
from fitline.analysis.marginal.curves import Curve
from fitline.analysis.marginal.grid import Day, Grid
from fitline.arrays import Matrix
from fitline.data.levels import level_name
from fitline.data.numerals import rough
from fitline.design.formula.synonyms import in_r
from fitline.errors import DataError, ModelError, OptionError, check_level, listing
from fitline.fit.capabilities import (
    LinearPredictor,
)
from fitline.inference.estimates import Estimates
from fitline.spelling import option


@dataclass(frozen=True)
class Marginal:
    """A row for each combination of `keys`. Those that differ only in the `compared` columns are one family."""

    fit: LinearPredictor
    quantity: str
    keys: Mapping[str, Sequence[Any]]  # the compared columns come last
    cells: list[tuple[Any, ...]]  # the combinations of the keys that exist
    compared: Sequence[str]
    combinations: Matrix
    level: float
    remarks: list[str]
    setting: list[str]  # the remarks that say where the other predictors are held
    is_slope: bool = False
    curves: Sequence[Curve] = ()  # of which the rows are a few slopes

    @property
    def estimates(self) -> Estimates:
        return self.fit.predictor_at(
            [", ".join(map(label, cell)) or "overall" for cell in self.cells], self.combinations
        )

    @property
    def has_own_scale(self) -> bool:
        """Whether the estimates are on another scale than the data."""
        return not self.fit.family.normal or bool(self.fit.transform.steps)

    @property
    def within(self) -> list[str]:
        """The keys that part the families."""
        return [name for name in self.keys if name not in self.compared]

    @property
    def families(self) -> list[list[int]]:
        """The rows of each, which are consecutive."""
        outer = len(self.within)
        return [list(rows) for _, rows in groupby(range(len(self.cells)), lambda row: self.cells[row][:outer])]

    @property
    def level_names(self) -> list[str]:
        """Each row's name within its family."""
        outer = len(self.within)
        return [" ".join(map(label, cell[outer:])) for cell in self.cells]

    def columns(self, further: Mapping[str, Any] | None = None) -> dict[str, Any]:
        found = self.estimates.columns(self.level)
        if self.keys:
            del found["term"]
        if not self.is_slope:
            del found["statistic"], found["p_value"]
        if not self.is_slope and (self.has_own_scale):
            impossible = self.fit.family.impossible(found["estimate"])
            with np.errstate(all="ignore"):
                back = [
                    np.where(impossible, np.nan, self.fit.transform.back(self.fit.family.mean(found[name])[0]))
                    for name in ("estimate", "conf_low", "conf_high")
                ]
            found |= {
                "response": back[0],
                "response_low": np.minimum(*back[1:]),
                "response_high": np.maximum(*back[1:]),
            }
        return keyed(list(self.keys), self.cells, found | dict(further or {}))

    def notes(self) -> list[str]:
        estimate, notes = self.estimates.estimate, list(self.remarks)
        if np.isnan(estimate).any():
            notes.append("Some values are missing, since the fitted rows do not determine them.")
        if np.isinf(estimate).any():
            notes.append("Infinite values take in a level whose rows all have one outcome. They have no Wald test.")
        if not self.is_slope and self.fit.family.impossible(estimate).any():
            notes.append("The response is missing where the link gives a mean that it cannot have.")
        return notes + self.fit.cautions()


def _key(value: Any) -> Any:
    return value.text if isinstance(value, Day) else value


def label(value: Any) -> str:
    return level_name(_key(value))


def keyed(names: Sequence[str], cells: Sequence[tuple[Any, ...]], columns: dict[str, Any]) -> dict[str, Any]:
    titles = [f"{name}_key" if name in columns else name for name in names]
    return {title: [_key(cell[at]) for cell in cells] for at, title in enumerate(titles)} | columns


def means(grid: Grid, factors: Any, by: Any, at: Any, level: float) -> Marginal:
    fit, fixed = grid.fit, grid.settings(at)
    assert isinstance(fit, LinearPredictor)
    compared, keys = _keys(grid, factors, by, fixed, level)
    if not compared:
        raise OptionError("means needs the name of a factor, as in means('species').")
    quantity, setting = f"mean of {fit.spec.formula.response.text}", _setting(grid, keys, fixed)
    return Marginal(
        fit,
        quantity,
        keys,
        cells=existing_cells(grid, keys),
        compared=compared,
        combinations=averaged(grid, keys, fixed),
        level=level,
        remarks=setting + _remarks(grid),
        setting=setting,
    )


def slopes(grid: Grid, variable: str, by: Any, at: Any, level: float) -> Marginal:
    fit, fixed, name = grid.fit, grid.settings(at), grid.column(variable)
    variable = variable if variable == name else in_r(variable)
    assert isinstance(fit, LinearPredictor)
    compared, keys = _keys(grid, by, [name] if len(fixed.get(name, ())) > 1 else [], fixed, level)
    _require_fixed(grid, [name])
    found, setting = gradient(grid, variable, keys, fixed), _setting(grid, keys, fixed)
    return Marginal(
        fit,
        quantity=f"slope of {variable}",
        keys=keys,
        cells=existing_cells(grid, keys),
        compared=compared or list(keys),
        combinations=found,
        level=level,
        remarks=setting + _remarks(grid),
        setting=setting,
        is_slope=True,
    )


def _keys(
    grid: Grid, compared: Any, within: Any, fixed: Mapping[str, list[Any]], level: float
) -> tuple[list[str], dict[str, list[Any]]]:
    def named(given: Any) -> list[str]:
        if given is None:
            return []
        return [grid.column(name) for name in (given if isinstance(given, list | tuple) else [given])]

    check_level(level)
    _require_values(grid, fixed)
    inner = list(dict.fromkeys(named(compared)))
    # A nested level means something only beside its outer ones.
    families = [one for name in named(within) for one in (*grid.outers(name), name)]
    inner = list(dict.fromkeys([*inner, *(one for name in inner for one in grid.outers(name) if one not in families)]))
    # Crossing varies the last column fastest, and emmeans the first that is named.
    keys = {
        name: fixed.get(name) or grid.values(name)
        for name in [*(name for name in families if name not in inner), *inner[::-1]]
    }
    _require_fixed(grid, list(keys))
    for name, values in keys.items():
        if len(values) == 1 and name not in fixed:
            raise OptionError(
                f"{name} is a number, not a factor. Give its values, as in {option('at', {name: [1, 2]})}."
            )
    return inner, keys


def _require_values(grid: Grid, fixed: Mapping[str, list[Any]]) -> None:
    """A predictor's mean comes from the rows, which a saved model or a spent stream no longer has."""
    lacking = [name for name in grid.numeric if name not in fixed]
    try:
        for name in lacking:
            grid.mean(name)
    except DataError as error:
        if grid.fit.source.rereadable:
            raise
        raise DataError(
            f"{error} Or give a value for {listing(lacking)}, as in {option('at', {lacking[0]: 1})}."
        ) from None


def _require_fixed(grid: Grid, names: Sequence[str]) -> None:
    if absent := [name for name in names if name in grid.only_random]:
        raise ModelError(
            f"{absent[0]} is only in a random term, so the model takes its average effect to be zero. "
            "Add it to the fixed terms as well."
        )


def _setting(grid: Grid, keys: Mapping[str, Any], fixed: Mapping[str, list[Any]]) -> list[str]:
    others = [name for name in grid.fit.spec.predictors if name not in keys and name not in grid.only_random]
    rest = {name: fixed.get(name) or grid.values(name) for name in others}
    held = [
        f"{name} = {one[0] if name in grid.levels else rough(one[0], 4)}" for name, one in rest.items() if len(one) == 1
    ]
    over = [name for name, values in rest.items() if len(values) > 1]
    notes = [f"Taken at {listing(held)}."] if held else []
    if over:
        notes.append(f"Averaged with equal weight over the levels of {listing(over)}.")
    return notes


def _remarks(grid: Grid) -> list[str]:
    fit = grid.fit
    assert isinstance(fit, LinearPredictor)
    notes = [
        f"{name} is nested in {listing(outers)}, so only the combinations that occur count."
        for name in grid.factors
        if (outers := grid.outers(name))
    ]
    if not fit.family.normal:
        notes.append(f"Estimates are on the scale of the {fit.family.link.name} link.")
    elif fit.transform.steps:
        notes.append(f"Estimates are on the scale of {fit.spec.formula.response.text}.")
    return notes + fit.predictor_notes() + fit.error_notes()
