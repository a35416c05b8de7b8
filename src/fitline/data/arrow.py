"""Whether the order of an Arrow dictionary is that of a factor's levels, or only how the values were packed."""

import json
from collections.abc import Mapping
from typing import Any


def pandas_categoricals(metadata: Mapping[bytes, bytes] | None) -> set[str]:
    """The columns that pandas wrote from categories, whose order it keeps whether or not they are ordered."""
    try:
        columns = json.loads((metadata or {})[b"pandas"])["columns"]
        return {column["field_name"] for column in columns if column["pandas_type"] == "categorical"}
    except LookupError, TypeError, ValueError:
        return set()


def column_of(table: Any, name: str) -> Any:
    """A column of a pyarrow table, marked as ordered if the table says that it is."""
    import pyarrow as pa

    column = table[name]
    if not pa.types.is_dictionary(column.type) or name not in pandas_categoricals(table.schema.metadata):
        return column
    return column.cast(pa.dictionary(column.type.index_type, column.type.value_type, ordered=True))
