"""Which of a tree's factors keep the order of their levels, and which have too many."""

from collections.abc import Collection, Iterable

import numpy as np

from fitline.design.formula.nodes import Name
from fitline.design.scope import Scope
from fitline.design.spec import DesignSpec
from fitline.errors import OptionError, listing
from fitline.fit.partition.fit import predictor_terms
from fitline.fit.partition.nodes import LevelSets, Node
from fitline.spelling import option, option_name

# Sets of so many levels with so few rows fit noise well enough to be split before a real predictor.
MANY_LEVELS, FEW_ROWS_A_LEVEL = 10, 5


def columns_of(spec: DesignSpec) -> dict[str, str]:
    """The term of each column that is a predictor as it stands."""
    return {term.name: term.text for term in predictor_terms(spec) if isinstance(term, Name)}


def with_own_order(spec: DesignSpec, scope: Scope) -> set[str]:
    """The terms whose columns list their levels. That may be a rank, or only a choice of the reference level."""
    listed = {name for name, labels in scope.labelled.items() if labels.ordered}
    return {text for name, text in columns_of(spec).items() if name in listed}


def asked_in_order(ordered: object, spec: DesignSpec, own_order: Collection[str]) -> tuple[str, ...]:
    """The terms of the factors that the option `ordered` names."""
    columns = columns_of(spec)
    if ordered is None:
        return ()
    if isinstance(ordered, str) and ordered not in columns:
        ordered = [name.strip() for name in ordered.split(",")]
    names = list(ordered) if isinstance(ordered, Iterable) and not isinstance(ordered, str) else [ordered]
    for name in names:
        if not isinstance(name, str) or name not in columns:
            raise OptionError(
                f"{option_name('ordered')} must name columns that are predictors as they stand, and {name!r} is not "
                "one."
            )
        if len(spec.levels.get(columns[name], ())) > 2 and columns[name] not in own_order:
            raise OptionError(
                f"The data do not say in which order the levels of {name} come. Make it a pandas Categorical or a "
                "polars Enum with the levels in order, or code it as numbers."
            )
    return tuple(text for name, text in columns.items() if name in names and text in spec.levels)


def split_out_of_order(root: Node, spec: DesignSpec, own_order: Collection[str]) -> tuple[str, ...]:
    """The terms with an order of their own that some split breaks."""
    terms = predictor_terms(spec)
    broken = {
        terms[split.variable].text
        for split in (fork.split for fork in root.forks())
        if isinstance(split, LevelSets)
        and np.max(split.left) > np.min(split.right)
        and np.max(split.right) > np.min(split.left)
    }
    return tuple(term.text for term in terms if term.text in broken and term.text in own_order)


def column_names_of(terms: Collection[str], spec: DesignSpec) -> list[str]:
    return [name for name, text in columns_of(spec).items() if text in terms]


def order_note(terms: Collection[str], spec: DesignSpec) -> str:
    names = column_names_of(terms, spec)
    return (
        f"The levels of {listing(names)} were grouped without regard to their order. If they are ranks, as of an "
        f"ordered factor in R, give {option('ordered', names)}."
    )


def crowding_notes(spec: DesignSpec, rows: int, ordered: Collection[str]) -> list[str]:
    terms = predictor_terms(spec)
    counts = {term.text: len(spec.levels.get(term.text, ())) for term in terms if term.text not in ordered}
    return [
        f"{text} has {count:,} levels in {rows:,} rows. Sets of them can fit almost any response, so {text} can crowd "
        "out predictors that matter, and leave too small a tree. Try the tree without it."
        for text, count in counts.items()
        if len(terms) > 1 and count >= MANY_LEVELS and rows < FEW_ROWS_A_LEVEL * count
    ]
