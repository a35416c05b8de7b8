"""The least-squares solution of a curve: from the given start, or else the best that a search finds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from operator import add
from typing import NamedTuple, NoReturn

import numpy as np
from scipy.special import stdtrit

from fitline.arrays import Vector
from fitline.design.formula import curve
from fitline.errors import ModelError, listing
from fitline.fit.kinds.nls import starts
from fitline.fit.kinds.nls.by_level import descents_by_level, require_rows_at_each_level, sample_of_levels
from fitline.fit.kinds.nls.equivalents import differ, equivalents
from fitline.fit.kinds.nls.problem import Problem
from fitline.fit.kinds.nls.sample import Sample
from fitline.linalg.marquardt import MOST_STEPS, Minimum
from fitline.linalg.threads import quiet_blas
from fitline.spelling import option

PILOT_ROWS = 5000
MOST_FINISHED = 8  # of the search's rough descents
FINISHING_STEPS = 300  # for all but the most promising
HOPELESS = 1.5  # a rough descent with this many times the squares of a sound one will not overtake it
LOOSE = 1e-6  # a singular value of the scaled derivatives
MOST_EQUIVALENTS = 4  # that are checked on all the rows
# With b below zero, b^x zigzags over whole numbers and is undefined between them. It can win by luck on a short
# series, so it counts as the better fit only if it leaves under a tenth of the squares.
ZIGZAG_HANDICAP = 10.0


class Best(NamedTuple):
    minimum: Minimum
    equivalent: Vector | None = None  # other values that fit as well
    limit_rss: float | None = None  # lower squares, within chance of these, at a limit that has no estimates


def best_fit(problem: Problem, given: Vector) -> Best:
    """A complete start that leads to a minimum is followed. `given` is missing where there is no start."""
    model, pilot = problem.model, problem
    if model.tally.used > 2 * PILOT_ROWS or model.source.streamed:
        pilot = replace(problem, model=model.thinned(PILOT_ROWS))
    complete = not np.isnan(given).any()
    if problem.curve.factors:
        require_rows_at_each_level(problem)
        with quiet_blas(len(given) ** 3):  # about the work of a step, too little to share among threads
            return _lowest(problem, _with_levels(problem, pilot, given))
    tried = _followed(pilot, given) if complete else []
    if any(one.sound for one in tried):
        return _lowest(problem, _on_all_rows(problem, pilot, tried))
    with np.errstate(all="ignore"):
        sample = Sample.of(problem)
        if not complete and not np.isnan(given).all():
            tried += _searched(pilot, sample, given)
        if not any(one.sound for one in tried):
            tried += _searched(pilot, sample, np.full(len(given), np.nan))
        lowest = _lowest(problem, _on_all_rows(problem, pilot, tried))
        preferred, *others = _equal_minima(problem, sample, lowest.minimum, given)
    if problem.shape.positive:  # a convention has made the choice
        others = []
    return Best(preferred, others[0].values if others else None, lowest.limit_rss)


def _with_levels(problem: Problem, pilot: Problem, given: Vector) -> list[Minimum]:
    with np.errstate(all="ignore"):
        tried = [] if np.isnan(given).any() else problem.descents(given)
        if any(one.sound for one in tried):
            return tried
        sample = sample_of_levels(problem)
        for hints in [given] if np.isnan(given).all() else [given, np.full(len(given), np.nan)]:
            found = _on_all_rows(problem, pilot, descents_by_level(pilot, sample, hints))
            if pilot is not problem and not any(one.sound for one in found):  # the pilot may lack a rare level
                found += descents_by_level(problem, sample, hints)
            tried += found
            if any(one.sound for one in tried):
                break
    return tried


def _followed(problem: Problem, given: Vector) -> list[Minimum]:
    tried = problem.descents(given)
    if not tried[-1].sound:
        return tried
    best = tried[-1]
    for i, j in combinations(np.flatnonzero(~problem.shape.linear), 2):
        # Interchangeable terms, such as two exponentials, keep the order in which the start has their rates.
        if (given[i] - given[j]) * (best.values[i] - best.values[j]) < 0:
            values = best.values.copy()
            values[[i, j]] = values[[j, i]]
            exchanged = problem.descents(values)[-1]
            if exchanged.sound and _as_low(problem, exchanged.rss, best.rss):
                best = exchanged
    return [*tried[:-1], best]


def _searched(problem: Problem, sample: Sample, given: Vector) -> list[Minimum]:
    """The most promising of the search's rough descents, each taken to its end."""
    ends, squares = starts.search(sample, given)
    squares = squares * _handicap(problem, ends)
    tried: list[Minimum] = []
    finished: list[float] = []
    hopeless = np.inf
    for at in np.argsort(squares, kind="stable"):
        if squares[at] >= hopeless or len(finished) == MOST_FINISHED:
            break
        if finished and squares[at] <= finished[-1] * (1 + 1e-4):
            continue
        finished.append(squares[at])
        tried += problem.descents(ends[at], most_steps=FINISHING_STEPS if tried else MOST_STEPS)
        if tried[-1].sound:
            hopeless = min(hopeless, HOPELESS * squares[at])
    return tried


def _on_all_rows(problem: Problem, pilot: Problem, tried: list[Minimum]) -> list[Minimum]:
    """The descents, continued from the pilot's rows. Of those that ended equally low, one is enough."""
    if pilot is problem:
        return tried
    finite = sorted((one for one in tried if np.isfinite(one.rss)), key=lambda one: one.rss)
    leads = [one for one in finite if one.sound] or finite[:1]
    continued, last = [], -np.inf
    for lead in leads:
        if not _as_low(problem, lead.rss, last) and lead.rss <= HOPELESS * leads[0].rss:
            continued += problem.descents(lead.values, near=True)
            last = lead.rss
    if finite and finite[0] is not leads[0]:
        with np.errstate(all="ignore"):
            continued.append(replace(finite[0], triangle=problem.triangle(finite[0].values), converged=False))
    return continued


def _handicap(problem: Problem, values: Vector) -> Vector:
    return np.where((values[..., problem.shape.bases[problem.curve.owners]] < 0).any(axis=-1), ZIGZAG_HANDICAP, 1.0)


def _as_low(problem: Problem, rss: float, other: float, slack: float = 1e-8) -> bool:
    return rss <= other * (1 + slack) + problem.rounding**2


def _lowest(problem: Problem, tried: Sequence[Minimum]) -> Best:
    """The lowest minimum. Refuses if a descent that never settled went lower by more than chance."""

    def squares(one: Minimum) -> float:
        return float(one.rss * _handicap(problem, one.values))

    finite = [one for one in tried if np.isfinite(one.rss)]
    if not finite:
        _refuse_undefined(problem)
    best = min((one for one in finite if one.sound), key=squares, default=None)
    if best is not None:
        limit, df = min(finite, key=squares), max(problem.model.tally.used - len(problem.names), 1)
        if _as_low(problem, squares(best), squares(limit), slack=1e-6):
            return Best(best)
        if _as_low(problem, squares(best), squares(limit), slack=stdtrit(df, 0.975) ** 2 / df):
            return Best(best, limit_rss=limit.rss if limit.rss < best.rss else None)
    raise ModelError(
        f"The fit did not converge: the data do not settle {listing(_unsettled(problem, finite))}. Either two "
        "parameters do the same job, a name that was meant as a column is misspelt, or the best curve lies at a "
        f"limit, as when the data never level off. Try a simpler curve, or other values in {option('start')}."
    )


def _unsettled(problem: Problem, tried: Sequence[Minimum]) -> Sequence[str]:
    """With a curve for each level, the parameters that take part in the direction that the data settle least."""
    derivatives = min(tried, key=lambda one: one.rss).triangle[:-1, :-1]
    if not problem.curve.factors or not np.isfinite(derivatives).all():
        return problem.names
    _, sizes, directions = np.linalg.svd(derivatives / np.maximum(np.linalg.norm(derivatives, axis=0), 1e-300))
    shares = np.sum(directions[sizes <= max(sizes[-1], LOOSE)] ** 2, axis=0)
    return [name for name, share in zip(problem.names, shares, strict=True) if share > 0.01 * shares.max()]


def _refuse_undefined(problem: Problem) -> NoReturn:
    parts = curve.fixed_parts(problem.shape.node, problem.shape.names)
    # This names a row with a log of zero, which is a fault only now that the curve has no limit there.
    problem.model.fold(lambda rows: sum(len(rows.scope.finite(part)) for part in parts), add)
    raise ModelError(
        f"The curve is infinite or undefined at every start that was tried. Give other values in {option('start')}."
    )


def _equal_minima(problem: Problem, sample: Sample, best: Minimum, given: Vector) -> list[Minimum]:
    """Of the solutions that fit as well as the best, the first by the rule, and the second if there is one."""
    variance = (best.rss + problem.rounding**2) / max(problem.model.tally.used - len(given), 1)
    errors = np.linalg.norm(best.directions, axis=1) * np.sqrt(variance)
    equal: list[Minimum] = []
    candidates = equivalents(sample, best.values, errors, given)
    candidates = [values for values in candidates if _handicap(problem, values) <= _handicap(problem, best.values)]
    for values in candidates[:MOST_EQUIVALENTS]:
        found = best if values is best.values else problem.descents(values, near=True)[-1]
        is_new = all(differ(found.values, one.values, errors).any() for one in equal)
        if found.sound and is_new and _as_low(problem, found.rss, best.rss):
            equal.append(found)
        if len(equal) == 2:
            break
    return equal or [best]
