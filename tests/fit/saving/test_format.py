"""Saved models."""

import json

import numpy as np
import polars as pl
import pytest
from helpers import assert_columns, assert_same_fit, refused, words
from saved_examples import ADDITIVE_KINDS, FURTHER_STATES, KINDS, SAVED, SHAPES, answers

import fitline as fl
from fitline.fit.saving.state import Inconsistent, State, plain


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:The data are overdispersed")
def test_files_of_every_version_load(kind, version, air):
    """These files were written by the release that brought their version. Never write them again."""
    loaded, fresh = fl.load(SAVED / f"{version}-{kind}.json"), KINDS[kind](air)
    assert_same_fit(loaded, fresh, 1e-6)
    assert_columns(loaded.glance(), fresh.glance().to_dict(as_series=False), 1e-5)
    expected = fresh.predict(air, back_transform="mean" if kind == "lm" else None).drop("extrapolated")
    assert_columns(
        loaded.predict(air, back_transform="mean" if kind == "lm" else None), expected.to_dict(as_series=False), 1e-6
    )
    assert fresh.formula in str(loaded.summary())


@pytest.mark.parametrize("kind", ADDITIVE_KINDS)
def test_additive_files_load(kind, air):
    loaded, fresh = fl.load(SAVED / f"2-{kind}.json"), ADDITIVE_KINDS[kind](air)
    assert_columns(loaded.glance(), fresh.glance().to_dict(as_series=False), 1e-4)
    assert_columns(loaded.smooths().tidy(), {"statistic": fresh.smooths().tidy()["statistic"].to_list()}, 1e-3)
    assert_columns(
        loaded.predict(air, "confidence"), {"upper": fresh.predict(air, "confidence")["upper"].to_list()}, 1e-4
    )


@pytest.mark.parametrize("name", FURTHER_STATES)
def test_further_states_load(name, air):
    loaded, fresh = fl.load(SAVED / f"2-{name}.json"), FURTHER_STATES[name](air)
    assert_columns(loaded.glance(), fresh.glance().to_dict(as_series=False), 1e-5)
    assert_columns(loaded.predict(air), {"fit": fresh.predict(air)["fit"].to_list()}, 1e-5)


def test_damaged_and_newer_files_are_refused(tmp_path):
    text = (SAVED / "1-lm.json").read_text()
    changes = {
        "damaged": text[:200],
        "changed": text.replace("Temp", "Wind"),
        "newer": text.replace('"version": 1', '"version": 3'),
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


@pytest.mark.parametrize("shape", SHAPES)
def test_version_1_files_give_the_first_releases_answers(shape, air):
    found = answers(fl.load(SAVED / f"1-{shape}.json"), air)
    for name, columns in json.loads((SAVED / "expected" / f"1-{shape}.json").read_text()).items():
        if name == "mean":  # the first release left out the smearing factor's variance
            assert np.all(np.array(found[name]["std_error"]) > columns.pop("std_error"))
        assert_columns(pl.DataFrame(found[name]), columns, 1e-9)  # another processor may round otherwise


@pytest.mark.parametrize("shape", SHAPES)
def test_a_loaded_model_gives_the_same_bits(shape, air, tmp_path):
    fit = SHAPES[shape](air)
    fit.save(tmp_path / "model.json")
    assert answers(fl.load(tmp_path / "model.json"), air) == answers(fit, air)


@pytest.mark.parametrize(
    "fitted",
    [lambda data: fl.lm("y ~ x + g", data).with_errors("HC1"), lambda data: fl.glm("y ~ x + g", data, "poisson")],
)
def test_a_thousand_levels_take_under_12_megabytes(fitted, tmp_path):
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=3000), "y": rng.poisson(9, 3000), "g": [f"p{row % 1000}" for row in range(3000)]}
    fitted(data).save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 12e6


@pytest.mark.parametrize("family", ["gamma", "quasipoisson"])
def test_an_exact_fit_has_a_note_and_no_tests(family, tmp_path):
    fit = fl.glm("y ~ g", {"g": list("aabb"), "y": [1.0, 1.0, 4.0, 4.0]}, family)
    assert "no residuals to judge" in words(fit.check())
    assert "< 2" not in words(fit.anova()) and "Inf" not in words(fit.anova())
    fit.save(tmp_path / "model.json")
    loaded = fl.load(tmp_path / "model.json")
    assert "The fit is exact" in words(loaded.summary())
    assert loaded.tidy()["p_value"].to_list() == [None, None]


def test_a_state_holds_objects_rectangles_and_whole_numbers():
    effects = np.arange(6.0).reshape(2, 3)
    written = json.dumps(plain({"groups": [{"effects": effects, "children": np.array([1, -1])}]}))
    [group] = State(json.loads(written)).parts("groups")
    assert group.matrix("effects", (2, 3)).tolist() == effects.tolist()
    assert group.counts("children", 2, low=-1).tolist() == [1, -1]
    with pytest.raises(Inconsistent):
        group.matrix("effects", (3, 3))
    with pytest.raises(Inconsistent):
        group.counts("children", 2)
