"""Standard errors other than the classical ones."""

import polars as pl
import pytest
from helpers import refused, words

import fitline as fl


def test_sensitivity(air):
    found = fl.lm("Ozone ~ Temp", air).sensitivity()
    table = {row["method"].split()[0]: row for row in found.tidy().to_dicts()}
    assert "positive and significant at the 5% level throughout" in words(found)
    rows = [int(word.strip(",")) - 1 for word in table["without"]["method"].split() if word[0].isdigit()]
    without = fl.lm("Ozone ~ Temp", air.filter(~pl.int_range(pl.len()).is_in(rows)))
    assert 116 in rows
    assert table["without"]["estimate"] == pytest.approx(without.coef["Temp"])
    assert table["bootstrap"]["std_error"] == pytest.approx(table["robust"]["std_error"], rel=0.1)
    assert "does not hold" in words(fl.lm("y4 ~ x4", "example:anscombe").sensitivity("x4"))
    with refused("Temp"):
        fl.lm("Ozone ~ Temp", air).sensitivity("Tmep")


def test_other_errors_reach_every_result(air):
    plain = fl.lm("Ozone ~ Temp", air)
    robust = plain.with_errors("HC3")
    t = robust.tidy()["statistic"][1]
    assert t != pytest.approx(plain.tidy()["statistic"][1])
    assert robust.anova().tidy()["statistic"][0] == pytest.approx(t**2) == robust.glance()["statistic"][0]
    assert robust.predict({"Temp": 0})["std_error"][0] == pytest.approx(robust.tidy()["std_error"][0])
    assert plain.with_errors("bootstrap", seed=1).tidy().equals(plain.with_errors("bootstrap", seed=1).tidy())
    with refused("one common variance"):
        robust.predict({"Temp": 80}, "prediction")
