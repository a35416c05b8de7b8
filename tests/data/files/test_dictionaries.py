import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import fitline as fl

Y = np.arange(12.0) ** 2 % 7
WORDS = ["mid", "high", "low", None] * 3


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=5)


WRITERS = {
    "parquet": lambda table, path: pyarrow.parquet.write_table(table, path, row_group_size=5),
    "feather": lambda table, path: pyarrow.feather.write_feather(table, path, chunksize=5),
    "arrows": write_stream,
}


@pytest.fixture(params=WRITERS)
def forms(request, tmp_path):
    """A table in memory, in a file, and as read from the file."""

    def forms(table):
        WRITERS[request.param](table, path := tmp_path / f"a.{request.param}")
        return table, path, fl.read(path)

    return forms


def terms(data):
    return list(fl.lm("y ~ z", data).coef)[1:]


@pytest.mark.parametrize("ordered", [True, False])
def test_pandas_categories_keep_their_order(forms, ordered):
    frame = pd.DataFrame({"y": Y, "z": pd.Categorical(WORDS, ["low", "unused", "mid", "high"], ordered)})
    assert [terms(data) for data in forms(pa.table(frame))] == [["zmid", "zhigh"]] * 3


def test_integer_categories_are_levels(forms):
    frame = pd.DataFrame({"y": Y, "z": pd.Categorical([10, 2, 1, None] * 3, [1, 2, 10])})
    assert [terms(data) for data in forms(pa.table(frame))] == [["z2", "z10"]] * 3


@pytest.mark.parametrize(("ordered", "expected"), [(True, ["zhigh", "zlow"]), (False, ["zlow", "zmid"])])
def test_only_an_ordered_dictionary_orders_the_levels(forms, ordered, expected):
    z = pa.DictionaryArray.from_arrays([0, 1, 2, None] * 3, WORDS[:3], ordered=ordered)
    assert [terms(data) for data in forms(pa.table({"y": Y, "z": z}))] == [expected] * 3


def test_a_null_in_a_dictionary_is_missing(tmp_path):
    table = pa.table({"y": Y, "z": pa.array(WORDS).dictionary_encode(null_encoding="encode")})
    pyarrow.feather.write_feather(table, path := tmp_path / "a.feather")
    assert terms(table) == terms(path) == ["zlow", "zmid"]
