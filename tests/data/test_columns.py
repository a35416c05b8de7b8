import pandas as pd
import pytest

import fitline as fl

DAYS = pd.date_range("2021-03-27", periods=2, tz="Europe/Berlin")
FRAME = pd.DataFrame({"day": DAYS.repeat(2), "y": [1.0, 3, 6, 8]})


@pytest.mark.parametrize("data", [FRAME, [FRAME[:1], FRAME[1:]]])
def test_groups_of_times_with_a_zone_are_the_same_instants(data):
    fits = fl.lm_by("y ~ 1", data, by="day")
    assert list(fits.tidy()["day"]) == list(DAYS)
    assert fits[DAYS[1]].coef["(Intercept)"] == pytest.approx(7)


def test_a_level_that_is_an_instant_names_its_zone(tmp_path):
    fit = fl.lm("y ~ factor(day)", FRAME)
    assert fit.coef["factor(day)2021-03-27 23:00:00+00:00"] == pytest.approx(5)
    fit.save(tmp_path / "fit.json")
    in_tokyo = pd.DataFrame({"day": DAYS.tz_convert("Asia/Tokyo")})
    assert list(fl.load(tmp_path / "fit.json").predict(in_tokyo)["fit"]) == pytest.approx([2, 7])
