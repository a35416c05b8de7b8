from helpers import assert_same_fit

import fitline as fl


def test_lock_files_beside_a_glob_are_passed_over(air, tmp_path):
    air[:70].write_csv(tmp_path / "a.csv")
    air[70:].write_csv(tmp_path / "b.csv")
    for lock in "~$a.csv", ".~lock.a.csv#":
        (tmp_path / lock).write_bytes(b"\x05Owner\0\0")
    assert_same_fit(fl.lm("Ozone ~ Temp", str(tmp_path / "*")), fl.lm("Ozone ~ Temp", air))
