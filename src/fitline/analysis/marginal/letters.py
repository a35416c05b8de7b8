"""Letters beside marginal means or slopes, which say within each family which of them differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.analysis.marginal.means import Marginal
from fitline.analysis.marginal.pairs import ADJUSTMENTS, pairs
from fitline.errors import check_choice, listing
from fitline.inference.letters import letter_sets, spelled


@dataclass(frozen=True, slots=True)
class Letters:
    of: Marginal
    letters: list[str | None]
    remarks: list[str]  # beyond the notes of `of`

    def columns(self) -> dict[str, Any]:
        return self.of.columns({"letters": self.letters})


def letters(of: Marginal, adjust: str) -> Letters:
    check_choice("adjust", adjust, [one for one in ADJUSTMENTS if one != "dunnett"])
    compared, estimates = pairs(of, adjust), of.estimates
    first, second, p_value = compared.first, compared.second, compared.columns["p_value"]
    untested, differ = np.isnan(p_value), p_value < 1 - of.level
    # Any letter would claim something of a level that no test takes in, such as one whose counts are all zero.
    lettered = np.isfinite(estimates.std_error)
    lettered[first[~untested]] = lettered[second[~untested]] = True
    own: dict[int, list[int]] = {}
    count = 0
    for family in of.families:
        start, among = family[0], differ & (first >= family[0]) & (first <= family[-1])
        alike = np.ones((len(family), len(family)), bool)
        alike[first[among] - start, second[among] - start] = False
        order = np.argsort(estimates.estimate[family], kind="stable")
        order = order[lettered[start + order]]
        sets = letter_sets((alike & alike.T)[np.ix_(order, order)])
        count = max(count, len(sets))
        for letter, members in enumerate(sets):
            for row in start + order[members]:
                own.setdefault(row, []).append(letter)
    subject = f"Within each {listing(of.within)}, levels" if of.within else "Levels"
    adjustment = f", with {compared.adjustment}" if compared.adjustment else ""
    remarks = [
        f"{subject} that share no letter differ at p < {1 - of.level:.6g}{adjustment}. "
        "A shared letter does not show that two are equal."
    ]
    if not lettered.all():
        remarks.append("A level that cannot be tested against any other has no letters.")
    if (doubtful := np.flatnonzero(untested & lettered[first] & lettered[second])).size:
        names = [compared.columns["contrast"][at] for at in doubtful[:10]]
        remarks.append(f"These pairs share a letter only because they have no test: {listing(names, len(doubtful))}.")
    return Letters(of, [spelled(own[row], count) if row in own else None for row in range(len(of.cells))], remarks)
