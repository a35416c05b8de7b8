import io

import pytest
from helpers import assert_same_fit

import fitline as fl


def test_lock_files_beside_a_glob_are_passed_over(air, tmp_path):
    air[:70].write_csv(tmp_path / "a.csv")
    air[70:].write_csv(tmp_path / "b.csv")
    for lock in "~$a.csv", ".~lock.a.csv#":
        (tmp_path / lock).write_bytes(b"\x05Owner\0\0")
    assert_same_fit(fl.lm("Ozone ~ Temp", str(tmp_path / "*")), fl.lm("Ozone ~ Temp", air))


def test_a_list_of_open_files_is_one_table():
    files = [io.StringIO("x,y\n1,1\n2,3\n"), io.BytesIO(b"x,y\n3,2\n4,6\n")]
    assert dict(fl.lm("y ~ x", files).coef) == pytest.approx({"(Intercept)": -0.5, "x": 1.4})
