"""Labels so alike that one is probably a slip for the other."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from fitline.data.columns import Chunk, Labels
from fitline.data.sources.source import Source
from fitline.errors import DataError, quoted


def bare_form(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def similar_labels(levels: Iterable[str]) -> tuple[str, str] | None:
    """The first two levels that differ only in case, spacing, width or a final full stop."""
    seen: dict[str, str] = {}
    for level in levels:
        key = bare_form(level)
        if seen.setdefault(key, level) != level:
            return seen[key], level
    return None


def refuse_similar_labels(
    source: Source, name: str, spelled: str, levels: Iterable[str], takes_tolower: bool = True
) -> None:
    if not (similar := similar_labels(levels)):
        return

    def first_rows(chunk: Chunk) -> dict[str, int]:
        labels = chunk.columns[name]
        assert isinstance(labels, Labels)
        rows = {
            level: np.flatnonzero(labels.codes == code) for code, level in enumerate(labels.levels) if level in similar
        }
        return {level: chunk.start + int(found[0]) + 1 for level, found in rows.items() if len(found)}

    both = " and ".join(map(quoted, similar))
    if source.rereadable:
        rows = source.fold({name: "value"}, first_rows, lambda earlier, later: later | earlier)
        both = " and ".join(f"{quoted(level)} (row {rows[level]})" for level in sorted(similar, key=rows.__getitem__))
    in_case = similar[0].lower() == similar[1].lower()
    merge = f"Write tolower({spelled})" if in_case and takes_tolower else "Correct one"
    raise DataError(
        f"Column {quoted(name)} has labels that differ only in {'case' if in_case else 'spacing or form'}: {both}. "
        f"{merge} to merge them, or factor({spelled}) to keep them apart."
    )
