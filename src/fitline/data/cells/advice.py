"""The way out that a message gives for a cell that cannot be read, or that reads in two ways."""

import re
from collections.abc import Sequence

import polars as pl

from fitline.data.cells import numbers


def for_stray(text: str, holds: str) -> str:
    if re.match(numbers.LIMIT, text):
        return "A limit is not a measurement: replace it with the value that your method prescribes"
    if holds == "numbers" and numbers.readings(pl.Series([text])).finite[0]:
        return "Write it with the decimal mark that the other rows have"
    if re.fullmatch(r"\d+:\d\d([.,]\d+)?", text):
        return "If it is a time, write its hours, minutes and seconds, as in 0:45:30"
    return "Correct the cell"


def date_formats(text: str, orders: Sequence[str]) -> list[str]:
    """Each order as a format with the text's own separator and length of year."""
    mark = next((char for char in text if char in "/.-"), "/")
    formats = [re.sub("[-/]", mark, order) for order in orders]
    return formats if re.search(r"\d{4}", text) else [one.replace("Y", "y") for one in formats]
