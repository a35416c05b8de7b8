"""What a tree found, in sentences."""

from fitline.analysis.report.scales import spoken
from fitline.errors import counted, listing
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.partition.fit import Partition
from fitline.fit.partition.rules import Branch, branches, mean_texts

SPOKEN_LEVELS = 4
LITTLE = 0.1  # a cross-validated R² below this is of little use for prediction


def finding(fit: Partition, labels: Labelling = UNLABELLED) -> list[str]:
    response, every = spoken(fit.spec.formula.response, labels), branches(fit)

    def where(branch: Branch) -> str:
        [mean] = mean_texts(fit, [branch.node.mean])
        return f"{mean} where {labels.phrase(branch.rule(SPOKEN_LEVELS))} ({counted(branch.node.rows, 'row')})"

    if not fit.root.fork:
        [mean] = mean_texts(fit, [fit.root.mean])
        return [
            f"The tree has no split, and predicts the mean of {response}, {mean}, for every row.",
            "That does not show that the predictors have no effect: a tree can miss a weak or gradual one.",
        ]
    first, second = (branch for branch in every if len(branch.path) == 1)
    sentences = [
        f"The first split is on {labels.term(first.path[0].name)}: "
        f"the mean of {response} is {where(first)}, and {where(second)}."
    ]
    leaves = sorted((branch for branch in every if not branch.node.fork), key=lambda branch: branch.node.mean)
    if len(leaves) > 2:
        sentences.append(
            f"Of the tree's {len(leaves):,} groups, the highest averages {where(leaves[-1])}. "
            f"The lowest averages {where(leaves[0])}."
        )
    return [*sentences, *_predictors(fit, labels)]


def _predictors(fit: Partition, labels: Labelling) -> list[str]:
    found = fit.importance()
    unused = [term for term, splits in zip(found["term"], found["splits"], strict=True) if not splits]
    sentences = []
    if len(found["term"]) - len(unused) > 1:
        chief = labels.term(found["term"][0])
        sentences.append(f"Splits on {chief} give {found['share'][0]:.0%} of what the tree explains.")
    if unused:
        sentences.append(f"The tree does not use {listing(map(labels.term, unused))}.")
    return [" ".join(sentences)] if sentences else []


def in_doubt(fit: Partition) -> bool:
    return not fit.cv_r_squared >= LITTLE or fit.pruning.simplest_adequate < fit.chosen


def trust(fit: Partition) -> str:
    if not fit.root.fork:
        return "The tree explains none of the variation."
    held_out = f"{fit.cv_r_squared:.0%}" if fit.cv_r_squared > 0 else "none"
    return (
        f"The tree explains {fit.r_squared:.0%} of the variation in the rows that it was grown on. In "
        f"cross-validation, trees grown in the same way explain {held_out} in rows that they have not seen."
    )
