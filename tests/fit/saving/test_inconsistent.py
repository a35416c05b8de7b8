"""A file whose checksum is right and whose parts disagree is refused, or else works."""

import copy
import hashlib
import json
import random
from contextlib import suppress

import pytest
from helpers import refused
from saved_examples import KINDS, SAVED

import fitline as fl

DELETED = object()
TRIED = 60


def paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key), value[key]
            yield from paths(value[key], (*path, key))


def mutations(model):
    for path, value in paths(model):
        others = [DELETED, None, "text", 1.5, [], {}]
        if isinstance(value, bool):
            others.append(not value)
        elif isinstance(value, int | float):
            others += [0, -1, 10**15, 1e300, 1e-300, 10**400, "nan", "inf"]
        elif isinstance(value, list):
            others += [value[1:], value + value[-1:], value[::-1]]
        elif isinstance(value, str):
            others += ["", "Wind", "number", "date", "coded", "logical", "presence", "cluster", "HAC"]
        if path == ("kind",):
            others += [*KINDS, "lm_by"]
        if path == ("formula",):
            others += [value + " + Day", value + " - 1", value.replace("Temp", "Solar"), "Ozone ~ factor(Temp)"]
        yield from ((path, other) for other in others)


def write_changed(whole, path, value, file):
    model = part = copy.deepcopy(whole["model"])
    for key in path[:-1]:
        part = part[key]
    if value is DELETED:
        del part[path[-1]]
    else:
        part[path[-1]] = value
    digest = hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    file.write_text(json.dumps(whole | {"model": model, "sha256": digest}))


def use(fit, rows, folder):
    calls = {"__repr__": [], "summary": [], "tidy": [], "glance": [], "predict": [rows], "anova": [], "equation": []}
    for name, arguments in (calls | {"test": ["`(Intercept)` = 0"], "save": [folder / "again.json"]}).items():
        if hasattr(fit, name):
            with suppress(fl.FitlineError):
                str(getattr(fit, name)(*arguments))
    for options in {"interval": "prediction"}, {"back_transform": "mean"}:
        with suppress(fl.FitlineError):
            fit.predict(rows, **options)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a huge number may be consistent, and overflow
@pytest.mark.filterwarnings("ignore::fitline.errors.FitlineWarning")
@pytest.mark.parametrize("file", sorted(SAVED.glob("*.json")), ids=lambda file: file.stem)
def test_a_changed_file_is_refused_or_works(file, air, tmp_path):
    whole, refusals = json.loads(file.read_text()), 0
    for path, value in random.Random(0).sample(list(mutations(whole["model"])), TRIED):
        write_changed(whole, path, value, tmp_path / "model.json")
        try:
            fit = fl.load(tmp_path / "model.json")
        except fl.FitlineError:
            refusals += 1
        else:
            use(fit, air.head(3), tmp_path)
    assert refusals > TRIED / 4


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("rlm", ("formula",), "Ozone ~ Solar"),
        ("rlm", ("columns", 0, "name"), "Wind"),
        ("rlm", ("levels", "Temp"), ["a", "b"]),
        ("rlm", ("learnt", "scale(Temp)"), {}),
        ("lm", ("levels", "Month"), ["5", "6"]),
        ("lm", ("weights",), "Wind"),
    ],
)
def test_the_design_must_match_the_formula(version, kind, path, value, tmp_path):
    write_changed(json.loads((SAVED / f"{version}-{kind}.json").read_text()), path, value, tmp_path / "model.json")
    with refused("do not fit together"):
        fl.load(tmp_path / "model.json")


def test_a_factor_declared_numeric_is_refused(tmp_path):
    file = tmp_path / "model.json"
    fl.lm("y ~ g", {"g": list("aabb"), "y": [1.0, 2.0, 4.0, 6.0]}).save(file)
    whole = json.loads(file.read_text())
    for name in ("lowest", "highest"):
        whole["model"]["tally"][name] *= 2
    write_changed(whole, ("columns", 0, "kind"), "number", file)
    with refused("do not fit together"):
        fl.load(file)
