"""The lines of Python and R that fit the same model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fitline.data.columns import Kind, Role
from fitline.design.bases.splines import Spline
from fitline.design.bases.table import bases_in
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Call, Chain, Constant, Name, Node, column_names
from fitline.design.formula.parser import parse_expression
from fitline.design.formula.terms import rewritten, sides
from fitline.design.r_syntax import RSyntax, r_text
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Coefficients, Curved
from fitline.fit.least_squares import LeastSquares
from fitline.fit.model import Model
from fitline.fit.partition.fit import Partition
from fitline.fit.r_code import r_syntax
from fitline.fit.recipe import literal
from fitline.render import mgcv
from fitline.render.r_reading import file_names, reading_lines

LARGEST_R_INTEGER = 2**31 - 1


def python_lines(fit: Model, order: Any = None, groups: Any = None, level: float = 0.95) -> str:
    """`order` and `groups` are those of the check."""
    keys = ", ".join(f"{name}={_key(key)}" for name, key in {"order": order, "groups": groups}.items() if key)
    lines = ["import fitline as fl", "", f"data = {_python_data(fit)}", f"fit = {fit.recipe.python()}"]
    lines.append("print(fit.summary())")
    if level != 0.95 and fit.has_intervals:
        lines.append(f"print(fit.confint({level}))")
    lines.append("print(fit.pruning())" if isinstance(fit, Partition) else f"print(fit.check({keys}))")
    return "\n".join(lines)


def _key(key: str | tuple[str, ...]) -> str:
    return literal(key) if isinstance(key, str) else f"[{', '.join(map(literal, key))}]"


def _python_data(fit: Model) -> str:
    source, names = fit.source, file_names(fit.source)
    if source.example:
        return f"fl.dataset({literal(source.example)})"
    if not names:
        return "...  # your table"
    files = literal(names[0]) if len(names) == 1 else f"[{', '.join(map(literal, names))}]"
    options = {name: list(one) if isinstance(one, tuple) else one for name, one in source.read_options.items()}
    given = ", ".join(f"{name}={literal(value)}" for name, value in options.items())
    return f"fl.scan({files}, {given})" if given else files


def r_lines(fit: Model) -> str:
    errors = dict(fit.errors.options) if isinstance(fit, Coefficients) and fit.errors else {}
    keys: dict[str, Role] = {errors["order"]: "value"} if "order" in errors else {}
    kinds: dict[str, Kind] = dict.fromkeys(keys, "number")
    if "by" in errors:
        keys[errors["by"]], kinds[errors["by"]] = "labels", "coded"
    request = {**fit.spec.reader.request}
    request |= {name: role for name, role in keys.items() if request.get(name, "presence") == "presence"}
    ordered = fit.ordered if isinstance(fit, Partition) else ()
    syntax = replace(r_syntax(fit), kinds={**fit.spec.kinds, **kinds, **fit.spec.kinds}, ordered=ordered)

    lines = reading_lines(fit.source, request, syntax, _labels(fit))
    if any(isinstance(basis, Spline) for basis in bases_in(*fit.spec.formula.variables)):
        lines.append("library(splines)")
    lines += _preparation(fit, syntax)
    arguments = f"{_r_formula(fit, syntax)}, data = data"
    if isinstance(fit, Additive):
        lines += mgcv.preparation(fit, syntax)
        arguments += mgcv.knots(fit, syntax)
    if weights := fit.options().get("weights"):
        arguments += f", weights = {_r_weights(weights, syntax)}"
    lines += [f"fit <- {fit.r_call(arguments)}", fit.r_summary]
    if isinstance(fit, Coefficients) and errors:
        lines += _r_errors(fit, errors, syntax)
    return "\n".join(lines)


def _parts(fit: Model) -> list[Node]:
    """Every expression that the fit computes from the columns, and all within them."""
    formula, weights = fit.spec.formula, fit.spec.reader.weights
    nodes = [formula.response, *formula.variables, *formula.offsets, *([weights] if weights else [])]
    return [part for node in nodes for part in node.walk()]


def _labels(fit: Model) -> list[str]:
    texts = [part.value for part in _parts(fit) if isinstance(part, Constant) and isinstance(part.value, str)]
    return [*texts, *(level for levels in fit.spec.levels.values() for level in levels)]


def _preparation(fit: Model, syntax: RSyntax) -> list[str]:
    lines = [f"data${name} <- as.numeric(data${name})" for name in map(syntax.name, _overflowing(fit))]
    if fit.tally.weightless and (weights := fit.spec.reader.weights):
        # R would count these rows in some fits, and learn its knots and means from them.
        zero = f"({syntax.expression(parse_expression(weights.text))}) %in% 0"
        lines.append(f"data <- subset(data, !{zero})  # rows without weight")
    lines += [f"data${name} <- with(data, {text})" for name, text in syntax.columns_to_compute().items()]
    response = f"data${syntax.name(column_names(fit.spec.formula.response)[0])}"
    lines += [f"{response}[is.na(data${syntax.name(name)})] <- NA" for name in _overlooked(fit)]
    for name, variable in syntax.factors.items():
        column = f"data${syntax.name(name)}"
        lines.append(f"{column} <- {syntax.factor(column, variable)}")
    return lines


def _overlooked(fit: Model) -> list[str]:
    """The columns whose gaps need not cost R a row: TRUE | NA is TRUE, and mgcv ignores a subtracted column."""
    lenient = [
        part
        for part in _parts(fit)
        if (isinstance(part, Chain) and not {"&", "|", "||", "%in%"}.isdisjoint(part.operators))
        or (isinstance(part, Call) and part.function == "ifelse")
    ]
    return [name for name in column_names(*lenient, *fit.spec.formula.removed) if fit.tally.missing.get(name)]


def _overflowing(fit: Model) -> list[str]:
    """The columns whose product R would lose, if it read them as integers."""
    names = []
    for part in _parts(fit):
        if isinstance(part, Chain) and "*" in part.operators:
            factors = [name for one in part.operands for name in column_names(one) if name in fit.spec.reader.slots]
            if math.prod(max(1.0, *map(abs, fit.span(name))) for name in factors) > LARGEST_R_INTEGER:
                names += factors
    return list(dict.fromkeys(names))


def _r_weights(weights: str, syntax: RSyntax) -> str:
    if weights in syntax.kinds:
        return f"as.numeric({syntax.name(weights)})" if syntax.kinds[weights] == "logical" else syntax.name(weights)
    node = parse_expression(weights)
    text = syntax.expression(node)
    return f"as.numeric({text})" if meaning.yields(node, syntax.kinds) == "logical" else text


def _r_formula(fit: Model, syntax: RSyntax) -> str:
    formula = fit.spec.formula
    # R's dot would take in other columns, and lme4's double bar splits a factor's effects otherwise.
    spelled_out = formula.dotted or (formula.random and "||" in formula.text)
    response, terms = sides(rewritten(formula) if spelled_out else formula.text)
    left = syntax.expression(response)
    if fit.family.success is not None:
        left = f"as.numeric({left} == {r_text(fit.family.success)})"
    elif isinstance(response, Name) and syntax.kinds[response.name] == "logical":
        left = f"as.numeric({left})"
    right = mgcv.terms(fit, syntax) if isinstance(fit, Additive) else syntax.expression(terms)
    if formula.zeros:
        right += f" | {syntax.expression(sides(rewritten(formula.zeros))[1])}"
    return f"{left} ~ {right}"


def _r_errors(fit: Coefficients, options: Mapping[str, str], syntax: RSyntax) -> list[str]:
    kind, model, lines = options["kind"], "fit", []
    if isinstance(fit, Curved):  # R's other errors need a linear model, so they get the one that touches the curve
        model = "tangent"
        lines = ["slopes <- fit$m$gradient()", "tangent <- lm(slopes %*% coef(fit) + fit$m$resid() ~ 0 + slopes)"]
    rows = "[!seq_len(nrow(data)) %in% fit$na.action]" if fit.tally.incomplete else ""
    keys = {name: f"data${syntax.name(options[name])}{rows}" for name in ("by", "order") if name in options}
    if kind == "cluster":
        near = "  # with weights, its adjustment differs a little" if fit.spec.reader.weights else ""
        return [*lines, f'clubSandwich::coef_test({model}, vcov = "CR2", cluster = {keys["by"]}){near}']
    if kind == "HAC" and "lags" not in options:
        near = "R's nearest to the prewhitened cosine series"
        order = f", order.by = {keys['order']}" if keys else ""
        return [*lines, f"lmtest::coeftest({model}, vcov. = sandwich::kernHAC({model}{order}))  # {near}"]
    covariance = f"sandwich::{_r_sandwich(fit, model, options, keys)}"
    line = f"lmtest::coeftest({model}, vcov. = {covariance}, df = {str(fit.df).title()})"
    return [*lines, f"{line}  # R draws other samples" if kind == "bootstrap" else line]


def _r_sandwich(fit: Model, model: str, options: Mapping[str, str], keys: Mapping[str, str]) -> str:
    if options["kind"] == "CR1":
        scaling = "HC1" if isinstance(fit, LeastSquares) else "HC0"
        return f'vcovCL({model}, cluster = {keys["by"]}, type = "{scaling}")'
    if options["kind"] == "HAC":
        order = f", order.by = {keys['order']}" if keys else ""
        return f"NeweyWest({model}, lag = {options['lags']}, prewhite = FALSE, adjust = TRUE{order})"
    if options["kind"] == "bootstrap":
        return f"vcovBS({model}, R = 2000)"
    return f'vcovHC({model}, type = "{options["kind"]}")'
