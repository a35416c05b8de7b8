"""Levels are matched by name, so a code that has its label in only some files would count as two."""

from dataclasses import dataclass

import numpy as np

from fitline.data.columns import Chunk, Labels
from fitline.data.levels import CodeLabel, level_name
from fitline.errors import DataError, quoted


@dataclass(frozen=True, slots=True)
class CodesInUse:
    labelled: dict[tuple[str, str], str]  # the label, by column and code
    bare: set[tuple[str, str]]

    @classmethod
    def of(cls, chunk: Chunk) -> CodesInUse:
        found = cls({}, set())
        for name, column in chunk.columns.items():
            if not isinstance(column, Labels):
                continue
            for at in np.unique(column.codes[column.codes >= 0]):
                level = column.levels[at]
                if isinstance(level, CodeLabel) and level != level_name(level.code):
                    found.labelled[name, level_name(level.code)] = level
                else:
                    found.bare.add((name, level_name(level)))
        return found

    def merge(self, other: CodesInUse) -> CodesInUse:
        return CodesInUse(self.labelled | other.labelled, self.bare | other.bare)

    def require_one_name_each(self) -> None:
        labels = {(name, label) for (name, _), label in self.labelled.items()}
        if split := self.bare.intersection(self.labelled) - labels:
            name, code = min(split)
            raise DataError(
                f"In column {quoted(name)}, the code {code} has the label {quoted(self.labelled[name, code])} in one "
                "file and none in another. Give the files the same value labels."
            )
