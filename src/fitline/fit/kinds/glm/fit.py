"""Generalized linear models, for shares, counts and skewed amounts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fitline.arrays import Vector
from fitline.data.columns import Chunk
from fitline.data.output import as_counts
from fitline.data.sources.source import Source
from fitline.design.factors import LevelSet
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Call, Chain, Constant, Node
from fitline.design.formula.terms import Formula
from fitline.design.reader import Reader, Rows
from fitline.errors import DataError, FormulaError, ModelError, check_choice, listing, quoted
from fitline.fit.design_fit import DerivedFit, Errors, expanded, fit_design
from fitline.fit.kinds.glm.scoring import Scorer, scored
from fitline.fit.model import Linearised, weighted
from fitline.fit.weights import attach_weights, weights_option
from fitline.inference.families import FAMILIES, LINKS, saturated_log_likelihood
from fitline.inference.goodness import criteria
from fitline.linalg.block import Block

OVERDISPERSED = 1.3  # standard errors are then 14% too small
DISPERSION_LEVEL = 0.01


class Totals(NamedTuple):
    deviance: float
    null_deviance: float
    log_lik: float
    binary: bool  # whether every row is a single trial


@dataclass(frozen=True, eq=False)
class GeneralizedFit(DerivedFit):
    kind, title = "glm", "a generalized linear model"

    family: str
    link: str
    success: str | None  # the label that counts as 1
    given_weights: str | None
    pearson: float
    steps: int

    @property
    def estimates_dispersion(self) -> bool:
        return FAMILIES[self.family].estimates_dispersion

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.pearson_ratio)) if self.estimates_dispersion else 1.0

    @property
    def pearson_ratio(self) -> float:
        return self.pearson / self.df_residual if self.df_residual else np.nan

    @property
    def dispersion_p_value(self) -> float:
        """Of scatter beyond what the family allows; missing where the data cannot show it."""
        if self.estimates_dispersion or self.totals.binary or not self.df_residual:
            return np.nan
        return float(special.chdtrc(self.df_residual, self.pearson))

    @property
    def overdispersed(self) -> bool:
        return self.pearson_ratio >= OVERDISPERSED and self.dispersion_p_value < DISPERSION_LEVEL

    @property
    def ratio_name(self) -> str:
        """What the exponential of a coefficient is, if anything."""
        return "ratio of means" if (self.family, self.link) == ("gamma", "log") else LINKS[self.link].ratio

    def ratios(self, level: float) -> dict[str, Any]:
        if not self.ratio_name:
            raise ModelError(
                f"With the {self.link} link, the exponential of a coefficient is no ratio. Use logit or log."
            )
        found = self.estimates().columns(level)
        with np.errstate(over="ignore"):
            ratios = {name: np.exp(found[name]) for name in ("estimate", "conf_low", "conf_high")}
        return {"term": found["term"], **ratios, "p_value": found["p_value"]}

    def options(self) -> dict[str, Any]:
        link = None if self.link == FAMILIES[self.family].links[0] else self.link
        return {"family": self.family, "link": link, "weights": self.given_weights}

    def mean(self, predictor: Vector) -> tuple[Vector, Vector]:
        return LINKS[self.link].inverse(predictor)

    def residuals(self, rows: Rows) -> Vector:
        observed = self.spec.response(rows.scope).copy()
        return observed - self.mean(self._predicted(rows)[1])[0]

    def _predicted(self, rows: Rows) -> tuple[Block, Vector]:
        block = self.shifted_block(rows).holding(self.spec.size, 0.0, None)
        return block, self.spec.offset(rows.scope) - self.residuals_of(block)

    def linearised(self, rows: Rows) -> Linearised:
        assert self.errors is not None
        family, observed = FAMILIES[self.family], self.spec.response(rows.scope).copy()
        block, predictor = self._predicted(rows)
        mean, slope = self.mean(predictor)
        precision = (1.0 if rows.weights is None else rows.weights) / family.variance(mean)
        basis = block.combine(self.solution.shifted_directions @ self.errors.root / self.sigma)
        basis *= np.sqrt(precision) * slope
        residuals = observed - mean
        deviance = weighted(np.copysign(np.sqrt(np.abs(family.deviance(observed, mean))), residuals), rows.weights)
        pearson = weighted(residuals, precision)
        return Linearised(basis, predictor, observed, residuals, precision * slope**2, pearson, deviance)

    def deviance_within(self, rank: int) -> float:
        """The deviance of the model that has only the first `rank` directions."""
        fit, solution, family = self.verified(), self.least_squares, FAMILIES[self.family]
        if rank == 1 and self.spec.formula.intercept and not self.spec.formula.offsets:
            predictor = np.zeros(solution.size)
            predictor[:1] = LINKS[self.link].forward(solution.effects[:1] / solution.triangle.r[0, 0])
        elif rank < self.rank:
            effects = Scorer(fit.plain, self.family, self.link).fit(rank).effects if rank else np.zeros(0)
            predictor = solution.predictor_of(effects)
        else:
            predictor = self.predictor
        smaller = replace(fit, predictor=predictor)

        def step(rows: Rows) -> float:
            observed = self.spec.response(rows.scope).copy()
            each = family.deviance(observed, self.mean(smaller._predicted(rows)[1])[0])
            return float(np.sum(each if rows.weights is None else each * rows.weights))

        return float(smaller.fold(step, add, 16))

    @cached_property
    def totals(self) -> Totals:
        fit = self.verified()
        deviance, response = fit.deviance_within(self.rank), self.spec.formula.response
        dispersion = deviance / self.tally.total_weight if self.family == "gamma" else 1.0  # as R's AIC takes it
        trials_node = (
            response.operands[1] if isinstance(response, Chain) and response.text.startswith("cbind") else None
        )

        def step(rows: Rows) -> Vector:
            observed, weights = self.spec.response(rows.scope), 1.0 if rows.weights is None else rows.weights
            trials = weights if trials_node is None else rows.scope.vector(trials_node)
            shared = np.count_nonzero((observed != 0) & (observed != 1))
            if "binomial" in self.family and not shared:
                return np.zeros(2)
            return np.array(
                [saturated_log_likelihood(self.family, observed, weights, trials, 1 / np.float64(dispersion)), 1]
            )

        saturated, informative = fit.fold(step, add, 8)
        log_lik = np.nan if "quasi" in self.family else float(saturated - deviance / dispersion / 2)
        return Totals(deviance, fit.deviance_within(int(self.spec.formula.intercept)), log_lik, not informative)

    def glance(self) -> dict[str, Any]:
        totals, rows = self.totals, self.tally.used
        return {
            "null_deviance": totals.null_deviance,
            "df_null": rows - self.spec.formula.intercept,
            "deviance": totals.deviance,
            "df_residual": self.df_residual,
            "dispersion": self.sigma**2,
            "nobs": rows,
            **criteria(totals.log_lik, self.rank + (self.family == "gamma"), rows),
        }

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.success is not None:
            notes.append(
                f"The model is for the chance that {self.spec.formula.response.text} is {quoted(self.success)}."
            )
        if not self.estimates_dispersion and self.pearson_ratio >= OVERDISPERSED and self.overdispersed:
            notes.append(
                f"The data are overdispersed: they vary {self.pearson_ratio:.3g} times as much as a {self.family} "
                f"model allows, so these standard errors are too small. Use family='quasi{self.family}'."
            )
        return notes


def fit_generalized(
    formula: str, source: Source, family: Any, link: str | None = None, weights: Any = None
) -> GeneralizedFit:
    family = family.lower() if isinstance(family, str) else family
    if family in ("gaussian", "normal"):
        raise ModelError("A normal response is what lm fits. For a curve with normal errors, use nls.")
    check_choice("family", family, list(FAMILIES))
    link = link or FAMILIES[family].links[0]
    check_choice(f"For a {family} model, link", link, FAMILIES[family].links)
    terms = expanded(formula, source)
    source, weight = attach_weights(source, weights)
    success = _second_label(terms.response, source) if "binomial" in family else None
    terms, all_weights = as_share(terms, weight, success) if "binomial" in family else (terms, weight)
    start = fit_design(terms, all_weights, source)
    found = scored(start.on(source), family, link)
    estimated = FAMILIES[family].estimates_dispersion
    sigma = np.sqrt(found.pearson / start.df_residual if start.df_residual else np.nan) if estimated else 1.0
    errors = Errors(found.root * sigma, start.df_residual if estimated else np.inf)
    predictor = start.solution.predictor_of(found.effects)
    own = family, link, success, weights_option(weight), max(found.pearson, 0.0), found.steps
    return GeneralizedFit.after(start, errors, predictor, *own)


def as_share(formula: Formula, weights: Node | None, success: str | None) -> tuple[Formula, Node | None]:
    """A binomial formula with a response from 0 to 1, and with the number of trials in its weights."""
    response = formula.response
    if success is not None:
        label = Constant(quoted(success), response.start, success)
        return replace(formula, response=Chain(response.text, response.start, (response, label), ("==",))), weights
    if not (isinstance(response, Call) and response.function == "cbind"):
        return formula, weights
    if "failures" not in response.arguments:
        raise FormulaError(f"{response.text} needs two counts, as in cbind(yes, no).")
    yes, no = response.arguments["x"], response.arguments["failures"]
    trials = Chain(f"{yes.text} + {no.text}", response.start, (yes, no), ("+",))
    share = Chain(response.text, response.start, (yes, trials), ("/",))
    both = trials if weights is None else Chain(f"({trials.text}) * {weights.text}", 0, (trials, weights), ("*",))
    return replace(formula, response=share), both


def _second_label(response: Node, source: Source) -> str | None:
    """For a response of two labels, the one that counts as a success, as in R."""
    request = meaning.roles([response])
    if response.text.startswith("cbind(") or meaning.yields(response, kinds := source.kinds(request)) != "labels":
        return None
    reader = Reader(request, kinds, None)

    def seen(chunk: Chunk) -> LevelSet:
        return LevelSet.of(response, reader.usable(chunk, slice(0, chunk.rows), {}).scope.labels(response))

    labels = source.fold_anywhere(request, seen, LevelSet.merge).in_order()
    if len(labels) != 2:
        raise DataError(
            f"A binomial response has two labels, but {response.text} has {len(labels)}: "
            f"{listing(map(quoted, labels))}. "
            f'Say which one counts, as in I({response.text} == "{labels[0] if labels else "yes"}").'
        )
    return labels[1]


@dataclass(frozen=True, slots=True)
class DevianceTable:
    fit: GeneralizedFit
    terms: list[str]
    df_residual: list[int]
    residual_deviance: Vector

    def columns(self) -> dict[str, Any]:
        df, drop = (np.append(np.nan, -np.diff(values)) for values in (self.df_residual, self.residual_deviance))
        if self.fit.estimates_dispersion:
            statistic = drop / df / self.fit.sigma**2
            p_value = special.fdtrc(df, self.fit.df_residual, statistic)
        else:
            statistic, p_value = drop, special.chdtrc(df, drop)
        changes = {"df": as_counts(df), "deviance": drop}
        left = {"df_residual": self.df_residual, "residual_deviance": self.residual_deviance}
        return {"term": self.terms, **changes, **left, "statistic": statistic, "p_value": p_value}


def deviance_table(fit: GeneralizedFit) -> DevianceTable:
    """Each term after those before it."""
    work, ranks = fit.verified(), {int(fit.spec.formula.intercept): "NULL"}
    for term in fit.spec.terms:
        ranks.setdefault(int(fit.solution.kept[: term.columns.stop].sum()), term.label)
    deviances = np.minimum.accumulate([work.deviance_within(rank) for rank in ranks])
    return DevianceTable(fit, list(ranks.values()), [fit.tally.used - rank for rank in ranks], deviances)
