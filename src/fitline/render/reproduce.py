"""The lines of Python and R that fit the same model."""

import json
from pathlib import Path

from fitline.data.examples import EXAMPLES
from fitline.design.bases.splines import Spline
from fitline.design.bases.table import bases_in
from fitline.design.formula.nodes import Call, spelled
from fitline.design.formula.terms import rewritten
from fitline.design.formula.zeros import right_side
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Coefficients,
)
from fitline.fit.model import Model
from fitline.fit.partition.fit import Partition
from fitline.fit.recipe import GIVEN, literal
from fitline.render import mgcv


def _file_name(fit: Model) -> str | None:
    """Without its folder, which a reader does not have."""
    inputs = fit.source.inputs
    return inputs[0].name if len(inputs) == 1 and isinstance(inputs[0], Path) else None


def python_lines(fit: Model) -> str:
    name, example = _file_name(fit), fit.source.example
    given = ", ".join(f"{option}={value!r}" for option, value in fit.source.read_options.items())
    data = f"fl.dataset({literal(example)})" if example in EXAMPLES else "...  # your table"
    if name:
        data = f"fl.read({literal(name)}, {given})" if given else literal(name)
    judged = "fit.pruning()" if isinstance(fit, Partition) else "fit.check()"
    return f"import fitline as fl\n\ndata = {data}\nfit = {fit.recipe.python()}\nprint(fit.summary())\nprint({judged})"


def r_lines(fit: Model) -> str:
    options, formula = fit.options(), _r_formula(fit)
    lines = [f"data <- {_r_reading(fit)}"]
    if any(isinstance(basis, Spline) for basis in bases_in(*fit.spec.formula.variables)):
        lines.insert(0, "library(splines)")
    if fit.source.account().skipped:
        lines.append("# The file needs cleaning first: see the data audit.")
    if _reads_csv(fit):  # as text, each day would be a level of a factor
        dates = [spelled(name) for name, kind in fit.spec.kinds.items() if kind == "date"]
        lines += [f"data${name} <- as.Date(data${name})" for name in dates]
    common = f"{formula}, data = data"
    if isinstance(fit, Additive):
        lines += mgcv.preparation(fit)
        common += mgcv.knots(fit)
    if isinstance(fit, Partition):
        for term in fit.ordered:
            levels = ", ".join(json.dumps(level, ensure_ascii=False) for level in fit.spec.levels[term])
            lines.append(f"data${term} <- ordered(data${term}, c({levels}))")
    if weights := options.get("weights"):
        common += f", weights = {_r_weights(fit, weights)}"
    lines += [f"fit <- {fit.r_call(common)}", fit.r_summary]
    if isinstance(fit, Coefficients) and fit.errors:
        lines.append(_r_errors(fit, dict(fit.errors.options)))
    return "\n".join(lines)


def _reads_csv(fit: Model) -> bool:
    return (_file_name(fit) or "").endswith(".csv")


def _r_reading(fit: Model) -> str:
    name, given = _file_name(fit), fit.source.read_options
    if not _reads_csv(fit):
        return "...  # your table"
    arguments = [json.dumps(name), "check.names = FALSE"]
    if not given.get("header", True):
        arguments.append("header = FALSE")
    if texts := given.get("as_text"):
        classes = ", ".join(f'{json.dumps(column)} = "character"' for column in texts)
        arguments.append(f"colClasses = c({classes})")
    return f"read.csv({', '.join(arguments)})"


def _r_weights(fit: Model, weights: str) -> str:
    if weights == GIVEN["weights"]:
        return "weights"
    return spelled(weights) if weights in fit.spec.kinds else weights


def _r_formula(fit: Model) -> str:
    """R lacks `center`, and spells the reference level and a two-label response otherwise."""
    formula = fit.spec.formula
    text = rewritten(formula) if formula.dotted else formula.text
    if isinstance(fit, Additive):
        text = mgcv.formula(fit)
    if formula.zeros:
        text += f" |{right_side(rewritten(formula.zeros)).removeprefix('~')}"
    calls = [part for node in (*formula.variables, formula.response) for part in node.walk() if isinstance(part, Call)]
    for call in reversed(calls):
        if call.function == "center":
            text = text.replace(call.text, f"scale({call.arguments['x'].text}, scale = FALSE)")
        elif "ref" in call.arguments:
            inner = call.arguments["x"].text
            text = text.replace(
                call.text, f"relevel(factor({inner}), ref = as.character({call.arguments['ref'].text}))"
            )
    left, right = text.split(" ~ ", 1)
    return text if fit.family.success is None else f"factor({left}) ~ {right}"


def _r_errors(fit: Coefficients, options: dict[str, str]) -> str:
    if options["kind"] == "cluster":
        by = options["by"]
        cluster = by.strip("()") if by in GIVEN.values() else f"data${spelled(by)}"
        near = "  # with weights, its adjustment differs a little" if fit.spec.reader.weights else ""
        return f'clubSandwich::coef_test(fit, vcov = "CR2", cluster = {cluster}){near}'
    if options["kind"] == "HAC" and "lags" not in options:
        return "lmtest::coeftest(fit, vcov. = sandwich::kernHAC)  # R's nearest to the prewhitened cosine series"
    return f"lmtest::coeftest(fit, vcov. = sandwich::{_r_sandwich(options)}, df = {str(fit.df).title()})"


def _r_sandwich(options: dict[str, str]) -> str:
    def column(name: str) -> str:
        return name.strip("()") if name in GIVEN.values() else f"~ {spelled(name)}"

    if options["kind"] == "CR1":
        return f"vcovCL(fit, cluster = {column(options['by'])})"
    if options["kind"] == "HAC":
        order = (
            f", order.by = {column(options['order'])}, data = data[names(resid(fit)), ]" if "order" in options else ""
        )
        return f"NeweyWest(fit, lag = {options['lags']}, prewhite = FALSE, adjust = TRUE{order})"
    return "vcovBS(fit, R = 2000)" if options["kind"] == "bootstrap" else f'vcovHC(fit, type = "{options["kind"]}")'
