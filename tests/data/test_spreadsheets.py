from datetime import time, timedelta
from decimal import Decimal

import polars as pl

from fitline.data.spreadsheets import for_spreadsheets


def test_only_plain_numbers_escape_the_guard():
    numbers, formulas = (
        ["-1.5", "+3", "-1,5", "-1e-3", "-.5"],
        ["-1+2", "=1", "+SUM(A1)", "@a", "\t-1", "-1\n=2", "-e1"],
    )
    found = for_spreadsheets(pl.DataFrame({"=a": [*numbers, *formulas, None]}))
    assert found["'=a"].to_list() == [*numbers, *(f"'{text}" for text in formulas), None]


def test_every_type_can_be_written():
    values = [timedelta(hours=26, seconds=5), time(1, 2), Decimal("-1.50"), [1, 2], {"k": "é"}, b"\xff\0", None]
    frame = pl.DataFrame({str(at): [value, None] for at, value in enumerate(values)})
    lines = for_spreadsheets(frame).write_csv(time_format="%H:%M").splitlines()
    assert lines[1:] == ['26:00:05,01:02,-1.50,"[1, 2]","{""k"": ""é""}",ff00,', ",,,,,,"]


def test_an_extension_type_is_written_as_it_is_stored():
    column = pl.Series("month", [600, 601]).ext.to(pl.Extension("pandas.period", pl.Int64))
    assert for_spreadsheets(column.to_frame()).write_csv() == "month\n600\n601\n"
