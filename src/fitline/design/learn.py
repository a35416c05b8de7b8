"""The passes in which a formula learns its means, polynomial bases and levels from all the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import add

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.columns import Chunk, Kind, Request, Role
from fitline.data.similar_labels import refuse_similar_labels
from fitline.data.sources.source import Source
from fitline.design.bases.basis import Learnt, LearntState
from fitline.design.bases.smooths import Shape, Smooth
from fitline.design.bases.table import basis_of, smooths_in
from fitline.design.factors import LevelSet
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Call, Name, Node
from fitline.design.formula.terms import Formula
from fitline.design.reader import Reader, Tally
from fitline.design.scope import Scope
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, FormulaError, listing, quoted
from fitline.linalg import threads

SCRATCH_COLUMNS, SMOOTH_COLUMNS = 6, 16  # about how many further columns a step makes


@dataclass(frozen=True, slots=True)
class Plan:
    """What a formula asks of the data, before it has seen a row."""

    formula: Formula
    reader: Reader
    factors: Sequence[Node]
    stages: Sequence[Sequence[Call]]  # the calls that learn; each stage needs those before it
    smooths: Sequence[Smooth]
    spec: DesignSpec | None  # the whole design, where it has nothing to learn


def plan(formula: Formula, weights: Node | None, source: Source, also: Request | None = None) -> Plan:
    """`also` are further columns that a row must have to be used."""
    request = _request(formula, weights, meaning.PI in source.names)
    if also:
        request = {**request, **also}
    return _plan(formula, weights, tuple(request.items()), tuple(source.kinds(request).items()))


def learn(plan: Plan, source: Source) -> DesignSpec:
    """The design on the source's rows."""
    if plan.spec is not None:
        return plan.spec
    learnt = learn_bases(plan, source)
    return with_levels(plan, source, learnt) if plan.factors else DesignSpec(plan.formula, plan.reader, learnt, {})


def with_levels(plan: Plan, source: Source, learnt: Learnt) -> DesignSpec:
    tally, seen = source.fold_anywhere(plan.reader.request, lambda chunk: levels_in(plan, learnt, chunk), merge_levels)
    require_rows(tally)
    return DesignSpec(plan.formula, plan.reader, learnt, settled_levels(plan, source, seen))


@lru_cache(maxsize=256)
def _request(formula: Formula, weights: Node | None, has_pi: bool) -> Request:
    used = [*formula.variables, formula.response, *formula.offsets, *([] if weights is None else [weights])]
    used += [Call(node.text, node.start, "factor", {"x": node}) for term in formula.random for node in term.groups]
    request = meaning.roles(used, formula.removed)
    return {name: role for name, role in request.items() if has_pi or name != meaning.PI}


@lru_cache(maxsize=256)
def _plan(
    formula: Formula, weights: Node | None, roles: tuple[tuple[str, Role], ...], pairs: tuple[tuple[str, Kind], ...]
) -> Plan:
    kinds, smooths = dict(pairs), smooths_in(*formula.variables)
    if smooths and not formula.additive:
        raise FormulaError(f"{smooths[0].call.text} is a smooth, which gam fits. Here, use a spline such as ns(x, 4).")
    numbers = {"The response": formula.response} | ({} if weights is None else {"weights": weights})
    for user, node in [*numbers.items(), *((offset.text, offset) for offset in formula.offsets)]:
        meaning.require_number(node, kinds, user)
    factors = []
    for node in formula.variables:
        found = meaning.yields(node, kinds)
        if found == "string":
            raise FormulaError(f"{node.text} is text, not a column. Backticks go around a column's name.")
        if found in ("labels", "logical"):
            factors.append(node)
    if not formula.terms and not formula.intercept:
        raise FormulaError(f"{formula.text} has nothing to estimate. Keep the intercept, or add a term.")
    reader, stages = Reader(dict(roles), kinds, weights), []
    done: set[str] = set()
    for nodes in [] if weights is None else [weights], [formula.response, *formula.variables, *formula.offsets]:
        while pending := [call for call in meaning.learners(*nodes) if call.text not in done]:
            stages.append(
                [call for call in pending if {inner.text for inner in meaning.learners(*call.children())} <= done]
            )
            done |= {call.text for call in stages[-1]}
    spec = None if factors or stages or smooths else DesignSpec(formula, reader, {}, {})
    return Plan(formula, reader, factors, stages, smooths, spec)


def _over_windows[State](
    reader: Reader, chunk: Chunk, step: Callable[[slice], State], merge: Callable[[State, State], State], extra: int
) -> State:
    return threads.fold(step, merge, threads.windows(0, chunk.rows, len(reader.numeric) + extra))


def learning_values(call: Call, reader: Reader, scope: Scope) -> tuple[Vector, Mask]:
    """The call's argument, and which rows it learns from: as in R, also those that lack some other column."""
    values, weights = scope.vector(call.arguments["x"]), reader.weights
    weighed = weights is not None and all(inner.text in scope.learnt for inner in meaning.learners(weights))
    counts = np.isfinite(values)
    return values, counts & (scope.vector(weights) != 0) if weights and weighed else counts


def require_rereadable(plan: Plan, source: Source) -> None:
    if plan.smooths and not source.rereadable:
        raise DataError(
            f"{plan.smooths[0].call.text} must place its knots before the fit, but these data can be read only once. "
            "Pass a list of the frames or their files."
        )
    if plan.stages and not source.rereadable:
        raise DataError(
            f"{plan.stages[0][0].text} must learn from all rows before the fit, but these data can be read only once. "
            "Pass a list of the frames or their files, or write the term with numbers, as in I(x - 50)."
        )


def learn_bases(plan: Plan, source: Source) -> Learnt:
    require_rereadable(plan, source)
    reader, learnt = plan.reader, dict[str, LearntState]()

    def of_chunk(chunk: Chunk) -> list[LearntState]:
        def step(window: slice) -> list[LearntState]:
            scope = reader.every_row(chunk, window, learnt)
            found = ((basis, *learning_values(basis.call, reader, scope)) for basis in bases)
            return [basis.learn(values if counts.all() else values[counts]) for basis, values, counts in found]

        return _over_windows(reader, chunk, step, merge_states, SCRATCH_COLUMNS)

    for stage in plan.stages:
        bases = [basis_of(call) for call in stage]
        for basis, merged in zip(bases, source.fold_anywhere(reader.request, of_chunk, merge_states), strict=True):
            state = basis.settled(merged)
            if reason := basis.shortfall(state):
                raise DataError(f"{reason} Use a simpler term, or leave it out.")
            learnt[basis.call.text] = state
    return learnt | _learn_smooths(plan, source, learnt) if plan.smooths else learnt


def _learn_smooths(plan: Plan, source: Source, learnt: Learnt) -> dict[str, LearntState]:
    """One pass over the fitted rows places the knots, and another centres the columns."""
    reader, smooths = plan.reader, plan.smooths

    def over_rows[State](
        step: Callable[[Smooth, Matrix], State], merge: Callable[[State, State], State]
    ) -> tuple[Tally, list[State]]:
        def of_window(chunk: Chunk, window: slice) -> tuple[Tally, list[State]]:
            rows = reader.usable(chunk, window, learnt)
            return rows.tally, [step(one, np.vstack(list(map(rows.scope.finite, one.operands)))) for one in smooths]

        def both(first: tuple[Tally, list[State]], second: tuple[Tally, list[State]]) -> tuple[Tally, list[State]]:
            return first[0].merge(second[0]), list(map(merge, first[1], second[1], strict=True))

        return source.fold_anywhere(
            reader.request,
            lambda chunk: _over_windows(reader, chunk, partial(of_window, chunk), both, SMOOTH_COLUMNS),
            both,
        )

    tally, seen = over_rows(Smooth.learn, Shape.merge)
    require_rows(tally)
    shapes = {smooth.call.text: smooth.settled(shape) for smooth, shape in zip(smooths, seen, strict=True)}
    sums = over_rows(lambda smooth, values: smooth.totals(values, shapes[smooth.call.text]), add)[1]
    factors = {node.text for node in plan.factors}
    for smooth, total in zip(smooths, sums, strict=True):
        if smooth.by is None or smooth.by.text in factors:
            shapes[smooth.call.text] = replace(shapes[smooth.call.text], means=total / tally.used)
    return dict(shapes)


def merge_states(first: list[LearntState], second: list[LearntState]) -> list[LearntState]:
    return [one.merge(other) for one, other in zip(first, second, strict=True)]


def levels_in(plan: Plan, learnt: Learnt, chunk: Chunk) -> tuple[Tally, list[LevelSet]]:
    """Each factor's levels in the chunk's usable rows."""

    def step(window: slice) -> tuple[Tally, list[LevelSet]]:
        rows = plan.reader.usable(chunk, window, learnt)
        return rows.tally, [LevelSet.of(node, rows.scope.labels(node)) for node in plan.factors]

    return _over_windows(plan.reader, chunk, step, merge_levels, SCRATCH_COLUMNS)


def merge_levels(
    first: tuple[Tally, list[LevelSet]], second: tuple[Tally, list[LevelSet]]
) -> tuple[Tally, list[LevelSet]]:
    return first[0].merge(second[0]), list(map(LevelSet.merge, first[1], second[1], strict=True))


def settled_levels(plan: Plan, source: Source, factors: Sequence[LevelSet]) -> dict[str, list[str]]:
    for seen in factors:
        if isinstance(seen.node, Name) and plan.reader.kinds[seen.node.name] == "text":
            refuse_similar_labels(source, seen.node.name, seen.node.text, seen.levels)
    return {seen.node.text: seen.settled() for seen in factors}


def require_rows(tally: Tally) -> None:
    """Refuse data in which no row can be used."""
    if tally.used:
        return
    if not tally.read:
        raise DataError("The data have no rows.")
    if tally.excluded == tally.read:
        raise DataError(f"None of the {tally.read:,} rows meets the condition of subset.")
    causes = [f"subset leaves out {tally.excluded:,}"] if tally.excluded else []
    causes += [f"{quoted(name)} is missing in {count:,}" for name, count in tally.missing.items()]
    causes += [f"the weight is zero in {tally.weightless:,}"] if tally.weightless else []
    raise DataError(f"There are no usable rows among the {tally.read:,}: {listing(causes)}.")
