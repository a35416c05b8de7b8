"""Saved models."""

from pathlib import Path

import numpy as np
import pytest
from helpers import assert_columns, assert_same_fit, refused

import fitline as fl

SAVED = Path(__file__).parents[2] / "saved"


VERSION_1 = {
    "lm": lambda air: fl.lm("log(Ozone) ~ poly(Temp, 2) + factor(Month)", air, "Day").with_errors("HC1"),
    "glm": lambda air: fl.glm("cbind(Day, Month) ~ Wind", air, "binomial"),
    "nls": lambda air: fl.nls("Ozone ~ a * exp(b * Wind)", air),
    "rlm": lambda air: fl.rlm("Ozone ~ Temp", air),
    "ridge": lambda air: fl.ridge("Ozone ~ Temp + Wind", air, 5),
    "pcr": lambda air: fl.pcr("Ozone ~ Temp + Wind", air, 1),
    "gls": lambda air: fl.gls("Ozone ~ Temp", air.with_row_index("time"), "time"),
    "sma": lambda air: fl.sma("Ozone ~ Temp", air, 3),
    "deming": lambda air: fl.deming("Ozone ~ Temp", air, 2),
}


@pytest.mark.parametrize("kind", VERSION_1)
def test_version_1_files_load(kind, air):
    """These files were written by the first release. Never write them again."""
    loaded, fresh = fl.load(SAVED / f"1-{kind}.json"), VERSION_1[kind](air)
    assert_same_fit(loaded, fresh, 1e-6)
    assert_columns(loaded.glance(), fresh.glance().to_dict(as_series=False), 1e-5)
    expected = fresh.predict(air, back_transform="mean" if kind == "lm" else None).drop("extrapolated")
    assert_columns(
        loaded.predict(air, back_transform="mean" if kind == "lm" else None), expected.to_dict(as_series=False), 1e-6
    )
    assert fresh.formula in str(loaded.summary())


def test_damaged_and_newer_files_are_refused(tmp_path):
    text = (SAVED / "1-lm.json").read_text()
    changes = {
        "damaged": text[:200],
        "changed": text.replace("Temp", "Wind"),
        "newer": text.replace('"version": 1', '"version": 2'),
        "not a model": "[]",
    }
    for message, changed in changes.items():
        (tmp_path / "model.json").write_text(changed)
        with refused(message):
            fl.load(tmp_path / "model.json")


def test_a_saved_model_holds_no_rows(tmp_path):
    rng = np.random.default_rng(0)
    fl.lm("log(y) ~ x", {"x": rng.normal(size=5000), "y": rng.uniform(1, 2, 5000)}).save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 4000
