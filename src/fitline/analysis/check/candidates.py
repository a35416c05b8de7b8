"""The remedies that are worth trying for a concern, simplest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fitline.analysis.check.curvature import FITTED, ORIGIN
from fitline.analysis.check.examination import is_binary
from fitline.analysis.check.finding import Finding
from fitline.analysis.check.smooth_candidates import inner_variable, larger_k, smoothed, surfaces, without_one
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.design.formula.nodes import Call, Name, Node, column_names, spelled
from fitline.design.formula.terms import rewritten, term_label
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Deviances,
    LinearPredictor,
)
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.options import WEIGHTS
from fitline.fit.recipe import GIVEN, Recipe
from fitline.fit.registry import kind_named
from fitline.fit.spread.functions import VARIANCE

_SCALES = {"log": "log({})", "square root": "sqrt({})", "reciprocal": "I(1/{})"}
FEW_VARIABLES, MOST_SMOOTHS = 4, 15


class Candidate(NamedTuple):
    description: str
    recipe: Recipe
    doubtful: bool = False  # whether it rests on a guess about what the response is
    preferred: bool = False  # whether it treats the cause, and so comes first whatever else it leaves


@dataclass(frozen=True)
class Candidates:
    fit: Model
    cases: LinearisedCases
    order: str | None
    groups: str | None

    def of(self, finding: Finding) -> list[Candidate]:
        fit, name = self.fit, finding.assumption
        if not isinstance(fit, LinearPredictor):
            return list(self._weights(finding)) if name == "constant_variance" else []
        if (
            isinstance(fit, LeastSquares | Mixed | Additive)
            and fit.family.normal
            and is_binary(self.cases)
            and name == "normality"
        ):
            return list(self._families())
        if finding.term == ORIGIN:
            return [Candidate("an intercept", self._with(added=("1",)))]
        ways = {
            "linearity": [self._responses(), self._shapes(finding), self._both(), self._families()],
            "constant_variance": [
                self._responses(),
                self._weights(finding),
                self._spreads(finding),
                self._both(),
                self._errors("HC3"),
                self._families(),
            ],
            "normality": [self._responses(), self._families(), self._method("rlm", "a robust fit")],
            "independence": [self._dependent()],
            "outliers": [self._responses(), self._method("rlm", "a robust fit"), self._families()],
            "influence": [
                self._predictors(finding),
                self._responses(),
                self._both(),
                self._method("rlm", "a robust fit"),
            ],
            "collinearity": [self._centred(), self._shrunk()],
            "basis_size": [self._larger_k(finding)],
            "concurvity": [self._without_one(finding)],
            "zeros": [self._families()],
            "random_slopes": [self._slope(finding)],
            "random_effects": [self._responses()],
            "influential_groups": [self._predictors(finding), self._responses()],
        }
        return [candidate for way in ways[name] for candidate in way]

    def _with(self, response: str = "", renamed: dict[str, str] | None = None, added: tuple[str, ...] = ()) -> Recipe:
        return replace(self.fit.recipe, formula=rewritten(self.fit.spec.formula, response, renamed, added))

    def _range(self, node: Node) -> tuple[float, float]:
        """Of a plain column of numbers, and otherwise missing."""
        if not isinstance(node, Name) or self.fit.spec.kinds.get(node.name) not in ("number", "float32"):
            return np.nan, np.nan
        return self.fit.span(node.name)

    def _scales(self, node: Node) -> dict[str, str]:
        low = self._range(node)[0]
        if not low >= 0:
            return {}
        forms = _SCALES if low > 0 else {"square root": "sqrt({})", "log": "log1p({})"}
        return {name: form.format(node.text) for name, form in forms.items()}

    def _responses(self) -> Iterator[Candidate]:
        formula, base = self.fit.spec.formula, self.fit.transform.base
        if not self.fit.family.normal or formula.offsets:
            return
        scales, (low, high) = self._scales(base), self._range(base)
        if low >= 0 and high <= 1:
            scales = {"arcsine": f"asin(sqrt({base.text}))", **scales}
        for name, text in ({"plain values": base.text} | scales).items():
            if text != formula.response.text:
                yield Candidate(f"the {name} of {base.text}", self._with(text))

    def _suspects(self, finding: Finding) -> list[Node]:
        written = {node.text: at for at, node in enumerate(self.fit.spec.formula.variables)}
        variables = sorted(self.cases.numeric_nodes, key=lambda node: written.get(node.text, len(written)))
        if named := [node for node in variables if node.text == finding.term]:
            return named
        return variables if len(variables) <= FEW_VARIABLES else []

    def _parametric(self, nodes: Sequence[Node]) -> list[Node]:
        return [node for node in nodes if node.text in self.cases.parametric_variables]

    def _larger_k(self, finding: Finding) -> Iterator[Candidate]:
        assert isinstance(self.fit, Additive)
        sizes = dict(larger_k(self.fit, self.cases, finding.terms))
        yield from (Candidate(words, recipe) for words, recipe in sizes.items())

    def _without_one(self, finding: Finding) -> Iterator[Candidate]:
        assert isinstance(self.fit, Additive)
        yield from (Candidate(words, recipe) for words, recipe in without_one(self.fit, finding.terms))

    def _smooths(self, finding: Finding) -> Iterator[Candidate]:
        fit, every = self.fit, self._parametric(self.cases.numeric_nodes)
        if not isinstance(fit, LeastSquares | Deviances | Additive) or fit.family.quasi or fit.errors:
            return
        named = [node for node in every if node.text == finding.term]
        ways = [smoothed(fit, self.cases, [node]) for node in self._parametric(self._suspects(finding))]
        ways += [smoothed(fit, self.cases, named, k) for k in (20, 40)]
        if 1 < len(every) <= MOST_SMOOTHS:
            ways.append(smoothed(fit, self.cases, every))
        if isinstance(fit, Additive) and finding.term == FITTED and len(fit.smooths) <= FEW_VARIABLES:
            ways.append(surfaces(fit))
        yield from (Candidate(words, recipe) for way in ways for words, recipe in way)

    def _predictors(self, finding: Finding) -> Iterator[Candidate]:
        for node in self._parametric(self._suspects(finding)):
            for name, text in self._scales(node).items():
                yield Candidate(f"the {name} of {node.text}", self._with(renamed={node.text: text}))

    def _shapes(self, finding: Finding) -> Iterator[Candidate]:
        formula = self.fit.spec.formula
        yield from self._predictors(finding)
        if formula.additive:
            yield from self._smooths(finding)
            return
        yield from self._curves(finding, [("a square term", "poly", 2), ("a cubic term", "poly", 3)])
        if finding.term == FITTED or self.cases.factors:
            present = {frozenset(term) for term in formula.terms}
            for pair in combinations(formula.variables if len(formula.variables) <= FEW_VARIABLES else (), 2):
                if frozenset(pair) not in present and column_names(pair[0]) != column_names(pair[1]):
                    yield Candidate(f"the interaction {term_label(pair)}", self._with(added=(term_label(pair),)))
        yield from self._curves(finding, [("a spline of 5 columns", "ns", 5)])
        yield from self._smooths(finding)
        yield from self._curves(finding, [("a spline of 9 columns", "ns", 9)])

    def _curves(self, finding: Finding, shapes: Sequence[tuple[str, str, int]]) -> Iterator[Candidate]:
        """Each shape has its words, its function and its number of columns."""
        for words, function, size in shapes:
            for node in self._suspects(finding):
                inner = inner_variable(node)
                same = {
                    other.text: f"{function}({inner.text}, {size})"
                    for other in self.fit.spec.formula.variables
                    if column_names(other) == column_names(node) and other.text not in self.fit.spec.levels
                }
                yield Candidate(f"{words} in {inner.text}", self._with(renamed=same))

    def _both(self) -> Iterator[Candidate]:
        """A power law, which takes the log of both sides."""
        variables, base = self.fit.spec.formula.variables, self.fit.transform.base
        logs = {node.text: f"log({node.text})" for node in variables if self._range(node)[0] > 0}
        if logs and self._range(base)[0] > 0 and any(self._responses()):
            yield Candidate("the log of both sides", self._with(f"log({base.text})", logs))

    def _weights(self, finding: Finding) -> Iterator[Candidate]:
        recipe = self.fit.recipe
        if "weights" not in recipe.options or recipe.options["weights"] or not self.fit.family.normal:
            return
        for node in (node for node in self._suspects(finding) if self._range(node)[0] > 0):
            for form in ("{}", "{}^2") if finding.falling else ("1/{}", "1/{}^2"):
                weights = form.format(node.text)
                yield Candidate(
                    f"weights of {weights}", replace(recipe, options={**recipe.options, "weights": weights})
                )

    def _spreads(self, finding: Finding) -> Iterator[Candidate]:
        recipe = self.fit.recipe
        if VARIANCE not in self.fit.takes or recipe.options.get("weights"):
            return
        rules = [f"power({node.text})" for node in self._suspects(finding) if self._range(node)[0] > 0]
        if finding.term in self.cases.factors:
            rules = [f"by({finding.term})"]
        for rule in rules:
            if rule != recipe.options.get("variance"):
                options = {**recipe.options, "variance": rule}
                yield Candidate(f"an estimated spread, {rule}", replace(recipe, options=options))

    def _errors(self, kind: str, **options: str | None) -> Iterator[Candidate]:
        if isinstance(self.fit, LeastSquares) or (kind == "cluster" and isinstance(self.fit, Deviances)):
            words = {"HC3": "robust", "cluster": "clustered", "HAC": "HAC"}[kind]
            yield Candidate(f"{words} standard errors", replace(self.fit.recipe, errors={"kind": kind, **options}))

    def _method(self, kind: str, words: str, **options: str) -> Iterator[Candidate]:
        recipe = self.fit.recipe
        if not isinstance(self.fit, LeastSquares):
            return
        if WEIGHTS in kind_named(kind).takes:
            yield Candidate(words, Recipe(kind, recipe.formula, {**options, "weights": recipe.options["weights"]}))
        elif not recipe.options["weights"]:
            yield Candidate(words, Recipe(kind, recipe.formula, options))

    def _families(self) -> Iterator[Candidate]:
        recipe, observed = self.fit.recipe, self.cases.found.observed
        if isinstance(self.fit, Mixed | Additive):
            yield from self._likelihood_families()
        elif not self.fit.family.estimates_dispersion:
            if self.fit.spec.formula.zeros:
                yield from self._likelihood_families()
            elif not self.fit.family.parameters:
                options = {**recipe.options, "family": f"quasi{self.fit.family.name}"}
                yield Candidate("an estimated dispersion", replace(recipe, options=options))
                yield from self._likelihood_families()
                if not self.fit.family.of_trials and not observed.all():
                    options = {**recipe.options, "link": None, "zeros": "~ 1"}
                    yield Candidate("a zero-inflated model", replace(recipe, options=options))
        elif recipe.options.get("weights") or self.fit.spec.formula.offsets:
            return
        elif is_binary(self.cases):
            yield from self._method("glm", "a logistic model", family="binomial")
        elif self._range(self.fit.spec.formula.response)[0] >= 0 and not (observed % 1).any():
            doubtful = bool(observed.min() > 0)  # measurements are often whole numbers too
            proviso = ", if these are counts" if doubtful else ""
            for family, name in ("poisson", "Poisson"), ("quasipoisson", "quasi-Poisson"):
                for found in self._method("glm", f"a {name} model{proviso}", family=family):
                    yield found._replace(doubtful=doubtful)

    def _likelihood_families(self) -> Iterator[Candidate]:
        """Those that are not quasi families."""
        fit, recipe, observed = self.fit, self.fit.recipe, self.cases.found.observed
        kind, model = ("gam", "additive model") if isinstance(fit, Additive) else ("glmer", "mixed model")
        if isinstance(fit, Additive) and fit.family.normal and self._range(fit.spec.formula.response)[0] > 0:
            options = {**recipe.options, "family": "gamma", "link": "log"}
            yield Candidate("a gamma additive model", replace(recipe, options=options))
        if fit.family.of_trials or fit.spec.reader.weights or (observed % 1).any() or observed.min() < 0:
            return
        if not fit.family.normal:
            if fit.family.allows(np.zeros(1))[0] and not fit.family.parameters:
                options = {**recipe.options, "family": "negative_binomial", "link": None}
                yield Candidate("a negative binomial model", replace(recipe, options=options))
        elif is_binary(self.cases):
            yield Candidate(f"a logistic {model}", Recipe(kind, recipe.formula, {"family": "binomial"}))
        elif isinstance(fit.spec.formula.response, Name) and not fit.spec.formula.offsets:
            doubtful = bool(observed.min() > 0)
            proviso = ", if these are counts" if doubtful else ""
            for family, name in ("poisson", "Poisson"), ("negative_binomial", "negative binomial"):
                counts = Recipe(kind, recipe.formula, {"family": family})
                yield Candidate(f"a {name} {model}{proviso}", counts, doubtful)

    def _slope(self, finding: Finding) -> Iterator[Candidate]:
        from fitline.analysis.check.mixed.slopes import with_slope

        assert isinstance(self.fit, Mixed)
        recipe = with_slope(self.fit, finding.grouping, str(finding.term))
        yield Candidate(f"a random slope of {finding.term} by {finding.grouping}", recipe)

    def _random_intercept(self, groups: str) -> Iterator[Candidate]:
        """A formula can name only a column, and not values that were given for each row."""
        fit, recipe = self.fit, self.fit.recipe
        if groups == GIVEN["groups"] or not isinstance(fit, LeastSquares | Deviances | Mixed | Additive):
            return
        formula = self._with(added=(f"(1 | {spelled(groups)})",)).formula
        if isinstance(fit, Mixed | Additive):
            yield Candidate(f"a random intercept for each {groups}", replace(recipe, formula=formula))
            return
        kind, words = "lmer" if fit.family.normal else "glmer", f"a mixed model, with an intercept for each {groups}"
        options = {name: recipe.options[name] for name in ("family", "link", "weights") if name in recipe.options}
        if fit.family.quasi:
            options["family"] = fit.family.distribution if fit.family.of_trials else "negative_binomial"
        yield Candidate(words, Recipe(kind, formula, options), preferred=True)

    def _dependent(self) -> Iterator[Candidate]:
        if self.groups:
            yield from self._random_intercept(self.groups)
            yield from self._errors("cluster", by=self.groups)
        elif self.order:
            if self.order != GIVEN["order"] and not self.fit.source.streamed:
                yield from self._method("gls", "errors that follow each other (AR(1))", ar1=self.order)
            yield from self._errors("HAC", order=self.order)

    def _centred(self) -> Iterator[Candidate]:
        formula = self.fit.spec.formula
        used = [name for term in formula.terms for name in column_names(*term)]
        renamed = {}
        for node in formula.variables:
            columns = [part for part in node.walk() if isinstance(part, Name)]
            if node.text in self.fit.spec.levels or len(columns) != 1:
                continue
            [column], raw = columns, isinstance(node, Call) and "raw" in node.arguments
            power = node.text.startswith(f"I({column.text}^")
            if raw or ((power or node is column) and used.count(column.name) > 1):
                start = node.text.index(column.text, node.text.find("(") + 1 if node is not column else 0)
                renamed[node.text] = node.text[:start] + node.text[start:].replace(
                    column.text, f"center({column.text})", 1
                )
        if renamed and formula.intercept:
            yield Candidate("centred predictors", self._with(renamed=renamed))

    def _shrunk(self) -> Iterator[Candidate]:
        yield from self._method("ridge", "ridge regression, for prediction")
        yield from self._method("pcr", "principal components, for prediction")
