"""A new kind needs one file, and shared code never asks which kind it has."""

import ast
import json
import os
import pickle
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import known_scatter
import numpy as np
import pytest
from helpers import assert_columns, refused, words
from scipy import stats

import fitline as fl
from fitline.analysis.fitting import fitted
from fitline.api.classes import public
from fitline.backends.sources import source_of
from fitline.fit.kinds.glm import GeneralizedFit
from fitline.fit.least_squares import fit_linear
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe
from fitline.fit.registry import BUILT_IN, every_kind, register

FORMULA, SD = "Ozone ~ Temp + Wind + factor(Month)", 20.0
SOURCE = Path(fl.__file__).parent


def fit_kind(kind, formula, data, **options):
    return public(fitted(Recipe(kind, formula, options), source_of(data)))


@pytest.fixture(scope="module")
def known(air):
    return fit_kind("known", FORMULA, air, sd=SD)


@pytest.fixture(scope="module")
def ordinary(air):
    return fl.lm(FORMULA, air)


def rescaled(table, ordinary):
    """What least squares gives, with the known scatter in place of the estimated one and z in place of t."""
    estimate, std_error = (
        table["estimate"].to_numpy(),
        table["std_error"].to_numpy() * SD / ordinary.glance()["sigma"][0],
    )
    return {"estimate": estimate, "std_error": std_error, "conf_low": estimate - stats.norm.ppf(0.975) * std_error}


def test_a_new_kind_gets_its_tables_and_means(known, ordinary):
    assert_columns(known.tidy(), rescaled(ordinary.tidy(), ordinary))
    assert_columns(known.means("Month").tidy(), rescaled(ordinary.means("Month").tidy(), ordinary))
    assert_columns(known.test("Temp = 2").tidy(), rescaled(ordinary.test("Temp = 2").tidy(), ordinary))
    assert_columns(known.vif(), {"vif": ordinary.vif()["vif"].to_list()})
    assert_columns(known.augment(), {name: ordinary.augment()[name].to_list() for name in (".fitted", ".hat")})
    assert "z value" in str(known.summary())
    assert "Known standard deviation: 20" in str(known.summary())
    assert not hasattr(known, "anova")


def test_a_new_kind_gets_its_checks_plot_and_report(known, ordinary, tmp_path):
    assert known.check().concerns == ordinary.check().concerns != []
    assert known.check().remedies[0].code.startswith("fl.known(")
    lines = [fit.plot("Temp").axes[0].lines[-1].get_xydata() for fit in (known, ordinary)]
    np.testing.assert_allclose(*lines)
    known.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert [text for text in ("fitted by least squares with a known scatter", "glm(Ozone ~") if text not in page] == []


def test_a_new_kind_is_saved_and_pickled(known, air, tmp_path):
    known.save(tmp_path / "model.json")
    for copy in fl.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(known)):
        assert copy.predict(air, "confidence").equals(known.predict(air, "confidence"))


def test_a_new_kind_has_its_options_on_the_command_line(known):
    program = "import known_scatter; from fitline.cli import main; main()"
    paths = os.pathsep.join([str(Path(known_scatter.__file__).parent), str(SOURCE.parent)])
    arguments = [sys.executable, "-c", program, "fit", "example:airquality", FORMULA, "--sd", str(SD), "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True, env=os.environ | {"PYTHONPATH": paths})
    rows = json.loads(done.stdout)["coefficients"]
    assert_columns(known.tidy(), {"std_error": [row["std_error"] for row in rows]})


@register
class RenamedGlm(GeneralizedFit):
    kind = "renamed"


def test_a_kind_under_another_name_gives_the_same_answers(air):
    original, renamed = (fit_kind(kind, FORMULA, air, family="poisson") for kind in ("glm", "renamed"))
    assert renamed.vif().equals(original.vif())
    assert renamed.augment().equals(original.augment())
    for ask in lambda fit: fit.means("Month"), lambda fit: fit.anova(), lambda fit: fit.ratios():
        assert str(ask(renamed)) == str(ask(original))
    assert words(renamed.check()).replace("fl.renamed", "fl.glm") == words(original.check())


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class StepFit(Model):
    """Has no capability: it is 0 below the middle of its predictor's range, and 1 from there on."""

    kind, title = "step", "a step"
    sigma = 1.0

    @classmethod
    def fit(cls, formula, source):
        return cls(**fit_linear(formula, source).shared_fields())

    def evaluate(self, rows):
        [node] = self.spec.formula.variables
        values = (rows.scope.vector(node) >= np.mean(self.span(node.text))).astype(float)
        return values, values * np.nan

    def glance(self):
        return {"nobs": self.tally.used}

    def summary_lines(self):
        return []

    def r_call(self, arguments):
        return ""

    def state(self):
        return {}

    @classmethod
    def restored_fields(cls, state, spec, tally):
        return {}


def test_a_model_with_no_capability_predicts_plots_and_saves(tmp_path):
    fit = fit_kind("step", "y ~ x", {"x": [1, 2, 3, 4], "y": [0.5, 0, 1, 3]})
    assert fit.augment()[".resid"].to_list() == [0.5, 0, 0, 2]
    assert set(fit.plot().axes[0].lines[-1].get_ydata()) == {0, 1}
    assert fit.plot_diagnostics().axes
    assert "Used 4 of 4 rows" in str(fit.audit())
    fit.save(tmp_path / "model.json")
    assert fl.load(tmp_path / "model.json").predict({"x": [0, 9]})["fit"].to_list() == [0, 1]
    assert not hasattr(fit, "tidy")
    with refused("no intervals"):
        fit.predict({"x": [1]}, "confidence")


def questions_about_kinds(code):
    """The lines that compare with a kind's name, name its class or module, or probe a fit for an attribute."""
    classes = {kind.__name__ for kind in every_kind()} | {name for name in fl.__all__ if name.endswith("Fit")}
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Compare() | ast.Match() | ast.Subscript() | ast.Call(func=ast.Attribute(attr="get")):
                asked = node.slice if isinstance(node, ast.Subscript) else node
                if isinstance(node, ast.Call):
                    asked = ast.Tuple(node.args[:1])
                parts = list(ast.walk(asked))
                names_a_kind = any(isinstance(part, ast.Constant) and part.value in BUILT_IN for part in parts)
                if names_a_kind or re.search(r"(fit|recipe|model)\.kind\b", ast.unparse(asked)):
                    yield node.lineno
            case ast.ImportFrom(module=str() as module) if module.startswith("fitline.fit.kinds"):
                yield node.lineno
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in classes:
                yield node.lineno
            case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[owner, ast.Constant(), *_]):
                if ast.unparse(owner).endswith("fit"):
                    yield node.lineno


@pytest.mark.parametrize(
    "code",
    [
        "fit.kind == other.kind",
        "name in ('lm', 'nls')",
        "CLOSINGS[fit.kind]",
        "UNASSUMED.get(fit.kind, [])",
        "isinstance(fit, GeneralizedFit)",
        "getattr(self.fit, 'link', '')",
        "from fitline.fit.kinds.rlm import huber_weights",
    ],
)
def test_the_search_finds_each_way_of_asking(code):
    assert set(questions_about_kinds(code)) == {1}


@pytest.mark.parametrize("layer", ["analysis", "render", "cli"])
def test_shared_code_never_asks_for_a_kind(layer):
    modules = sorted((SOURCE / layer).rglob("*.py"))
    found = [f"{path.name}:{line}" for path in modules for line in questions_about_kinds(path.read_text("utf-8"))]
    found += [path.name for path in (SOURCE / layer).rglob("*.html") if "fit.kind" in path.read_text("utf-8")]
    assert modules
    assert found == []
