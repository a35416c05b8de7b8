"""A look at every column before any fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.data.account import Account
from fitline.data.columns import IN_DAYS, Labels, Numbers
from fitline.data.levels import level_name, level_order
from fitline.data.numerals import format_number
from fitline.data.profile import KEPT, Profile, profiles
from fitline.data.similar_labels import refuse_similar_labels
from fitline.data.sources.source import Source
from fitline.errors import DataError, listing

_TYPES = {"float32": "number", "instant": "date", "labelled": "number", "coded": "text"}


@dataclass(frozen=True, slots=True)
class Description:
    account: Account
    profiles: dict[str, Profile]
    problems: dict[str, str]  # what a formula that used the column would be told

    def columns(self) -> dict[str, Any]:
        found = self.profiles.values()
        ranges = np.array([one.range for one in found]).reshape(-1, 2)
        return {
            "column": list(self.profiles),
            "type": [_TYPES.get(one.kind, one.kind) for one in found],
            "present": [one.rows - one.missing.count for one in found],
            "missing": [one.missing.count for one in found],
            "min": ranges[:, 0],
            "max": ranges[:, 1],
            "values": [_values(one) for one in found],
            "problem": np.array([self.problems.get(name) for name in self.profiles], object),
        }


def describe(source: Source) -> Description:
    source.distinguish_names()
    problems = {}
    try:
        found = profiles(source, dict.fromkeys(source.names, "value"))
    except DataError:
        found = {}
        for name in source.names:
            try:
                found |= profiles(source, {name: "value"})
            except DataError as error:
                found |= profiles(source, {name: "text"})
                problems[name] = str(error)
    for name, profile in found.items():
        if profile.suspects:
            problems[name] = f"In column {name}, {listing(f'{code:g}' for code in profile.suspects)} may mean missing."
        if name in problems:
            continue
        try:
            refuse_similar_labels(source, name, name, sorted(profile.levels))
        except DataError as error:
            problems[name] = str(error)
    return Description(source.account(), found, problems)


def _values(profile: Profile) -> str:
    if len(profile.levels) > KEPT:
        return f"over {KEPT:,} levels"
    if profile.levels:
        levels = sorted(profile.levels, key=level_order)
        shown = ", ".join(level[:20] for level in levels[:4])
        return f"{shown} and {len(levels) - 4} more" if len(levels) > 4 else shown
    if np.isnan(profile.range[0]):
        return ""
    if profile.kind == "logical" or profile.kind in IN_DAYS:
        named = Labels.of_numbers(Numbers(np.array(profile.range), profile.kind))
        return " to ".join(level_name(named.levels[code]) for code in named.codes)
    return " to ".join(format_number(end, 7) for end in profile.range)
