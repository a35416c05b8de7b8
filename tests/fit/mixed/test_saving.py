"""A saved mixed model gives the same answers, and holds no rows."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, assert_same_fit, refused
from saved_examples import MIXED_KINDS, SAVED

import fitline as fl

OATS = fl.dataset("oats").with_columns(dose=pl.col("nitro"), high=(pl.col("yield") > 100).cast(str))
FITS = {
    "nested": lambda: fl.lmer("log(yield) ~ poly(nitro, 2) + Variety + (1 | Block/Variety)", OATS),
    "crossed": lambda: fl.lmer("yield ~ Variety + (nitro || Block) + (1 | dose)", OATS[3:], "nitro + 1", reml=False),
    "labels": lambda: fl.glmer("high ~ nitro + Variety + (1 | Block)", OATS, "binomial"),
    "trials": lambda: fl.glmer("cbind(yield, 200 - yield) ~ Variety + (1 | Block/Variety)", OATS, "binomial"),
    "clumped": lambda: fl.glmer("yield ~ Variety + (1 | Block)", OATS, "negative_binomial"),
    "amounts": lambda: fl.glmer("yield ~ nitro + Variety + (1 | Block)", OATS, "gamma", "log"),
}


def answers(fit):
    tables = [fit.tidy(), fit.glance(), fit.variances().tidy(), fit.random_effects().tidy(), fit.anova().tidy()]
    tables += [fit.predict(OATS, "confidence", back_transform="mean", random=random) for random in (True, False)]
    return [table.write_csv() for table in tables]


@pytest.mark.filterwarnings("ignore::fitline.errors.FitlineWarning")
@pytest.mark.parametrize("name", FITS)
def test_a_loaded_or_pickled_fit_gives_the_same_answers(name, tmp_path):
    fit = FITS[name]()
    fit.save(tmp_path / "model.json")
    loaded = fl.load(tmp_path / "model.json")
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "model.json").read_text()
    for copy in loaded, pickle.loads(pickle.dumps(fit)), pickle.loads(pickle.dumps(loaded)):
        assert answers(copy) == answers(fit)
    assert str(loaded.summary()) == str(fit.summary())
    at = {"nitro": 0.2} if "nitro" in fit.formula else None
    assert loaded.means("Variety", at=at).tidy().equals(fit.means("Variety", at=at).tidy())
    for ask in loaded.fitted, loaded.augment, loaded.check, loaded.predict:
        with refused("saved model"):
            ask()


def test_a_loaded_fit_has_no_profiles(tmp_path):
    FITS["nested"]().save(tmp_path / "model.json")
    with refused("saved model"):
        fl.load(tmp_path / "model.json").variances(0.95)


def test_the_file_follows_the_groups_and_not_the_rows(tmp_path):
    rng = np.random.default_rng(0)
    group = rng.integers(10, size=20_000)
    fl.lmer("y ~ 1 + (1 | g)", {"g": group, "y": group + rng.normal(size=20_000)}).save(tmp_path / "model.json")
    assert len(json.dumps(json.loads((tmp_path / "model.json").read_text()))) < 3000


@pytest.mark.parametrize("kind", MIXED_KINDS)
def test_the_sample_files_load(kind, air):
    """These files were written when their kinds came. Never write them again."""
    loaded, fresh = fl.load(SAVED / f"2-{kind}.json"), MIXED_KINDS[kind](air)
    assert_same_fit(loaded, fresh, 1e-5)
    assert_columns(loaded.predict(air, "confidence"), fresh.predict(air, "confidence").to_dict(), 1e-5)
