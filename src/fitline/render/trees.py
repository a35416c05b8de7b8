"""A tree's rules, importance and pruning as text and tables."""

from dataclasses import replace
from typing import Any

import numpy as np

from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.notes import row_notes
from fitline.fit.partition.fit import Partition
from fitline.fit.partition.rules import Branch, branches, leaf_branches, mean_texts
from fitline.fit.summary import call_text
from fitline.render import results, summaries
from fitline.render.table import Document, Table, notes

PRINTED_LEVELS = 8
STAND_INS = (
    "A predictor gets credit only for its own splits. One that is correlated with another may get none, and one with "
    "many values or levels has more chances."
)


def printed(fit: Partition) -> Document:
    return ["Call:", call_text(fit), "", outline(fit), "", *fit.summary_lines(), *notes(fit.notes() + row_notes(fit))]


def summary(fit: Partition) -> Document:
    document: Document = ["Call:", call_text(fit), "", outline(fit)]
    if fit.root.fork:
        document += ["", "Importance:", importance_table(fit)]
    return document + summaries.closing(fit)


def outline(fit: Partition) -> Table:
    """Each node below its parent, and indented."""
    every = branches(fit)
    numbers = np.cumsum([not branch.node.fork for branch in every])
    conditions = [
        "| " * (len(branch.path) - 1) + branch.path[-1].text(PRINTED_LEVELS) if branch.path else "all rows"
        for branch in every
    ]
    columns = [
        conditions,
        [f"{branch.node.rows:,}" for branch in every],
        mean_texts(fit, [branch.node.mean for branch in every]),
        ["" if branch.node.fork else str(number) for branch, number in zip(every, numbers, strict=True)],
    ]
    return Table(["", " rows", f" mean {fit.spec.formula.response.text}", " leaf"], columns, "<>>>")


def labelled_branch(branch: Branch, labels: Labelling) -> Branch:
    return replace(branch, path=[replace(one, name=labels.term(one.name)) for one in branch.path])


def leaves_table(fit: Partition, labels: Labelling = UNLABELLED) -> Table:
    leaves = leaf_branches(fit)
    columns = [
        [str(number) for number in range(1, len(leaves) + 1)],
        [labelled_branch(leaf, labels).rule() for leaf in leaves],
        [f"{leaf.node.rows:,}" for leaf in leaves],
        mean_texts(fit, [leaf.node.mean for leaf in leaves]),
    ]
    return Table(["Leaf", "Rule", "Rows", "Mean"], columns, "><>>")


def importance_table(fit: Partition) -> Table:
    found = fit.importance()
    columns = [found["term"], [f"{share:.1%}" for share in found["share"]], list(map(str, found["splits"]))]
    return Table(["term", "share", "splits"], columns, "<>>")


def importance(fit: Partition) -> Document:
    remark = STAND_INS if fit.root.fork else "The tree has no split, so no predictor has any importance."
    return [*results.frame(fit.importance(), 4), *notes([remark])]


def pruning_columns(fit: Partition) -> dict[str, Any]:
    return fit.pruning.columns() | {"chosen": np.arange(len(fit.pruning.cp)) == fit.chosen}


def pruning(fit: Partition) -> Document:
    columns = pruning_columns(fit)
    marks = ["*" if chosen else "" for chosen in columns["chosen"]]
    remark = f"Errors are shares of the response's sum of squares. cv_error is from {fit.folds}-fold cross-validation."
    if fit.cp is None:
        remark += " The chosen tree is the smallest within one standard error of the lowest."
    return [*results.frame(columns | {"chosen": marks}, 4), *notes([remark])]
