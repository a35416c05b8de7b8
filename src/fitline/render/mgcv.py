"""An additive model as mgcv writes it."""

from fitline.data.numerals import format_number
from fitline.design.bases.smooths import Smooth
from fitline.design.formula.nodes import Name
from fitline.design.formula.terms import RandomTerm, as_written, term_label
from fitline.design.r_syntax import RSyntax, r_text
from fitline.fit.additive.fit import Additive


def terms(fit: Additive, syntax: RSyntax) -> str:
    """The right side of the formula. Random terms become smooths, and a period moves to the knots."""
    own = fit.spec.formula
    smooths = {one.term.label: _smooth(one.basis, syntax) for one in fit.smooths}
    texts = [smooths.get(term_label(term)) or ":".join(map(syntax.expression, as_written(term))) for term in own.terms]
    texts += map(syntax.expression, own.offsets)
    texts += [smooth for term in own.random for smooth in _random_smooths(term, syntax)]
    return " + ".join(texts if own.intercept else ["0", *texts])


def _smooth(basis: Smooth, syntax: RSyntax) -> str:
    given = basis.call.arguments
    options = [f"{name} = {syntax.expression(node)}" for name, node in given.items() if name in ("k", "bs", "by")]
    return f"{basis.call.function}({', '.join([*map(syntax.expression, basis.operands), *options])})"


def _group_name(term: RandomTerm, syntax: RSyntax) -> str:
    return "_".join([*map(syntax.expression, term.groups), "group"])


def _random_smooths(term: RandomTerm, syntax: RSyntax) -> list[str]:
    group = _group_name(term, syntax)
    columns = [[group]] if term.design.intercept else []
    columns += [[group, *map(syntax.expression, own)] for own in term.design.terms]
    return [f's({", ".join(names)}, bs = "re")' for names in columns]


def preparation(fit: Additive, syntax: RSyntax) -> list[str]:
    """mgcv takes neither TRUE and FALSE nor text for a factor."""
    lines = []
    for one in fit.smooths:
        if one.level is not None and isinstance(by := one.basis.by, Name) and by.name not in syntax.factors:
            lines.append(f"data${syntax.name(by.name)} <- factor(data${syntax.name(by.name)})")
    for term in fit.spec.formula.random:
        columns = ", ".join(f"data${syntax.name(node.name)}" for node in term.groups)
        lines.append(f"data${_group_name(term, syntax)} <- interaction({columns}, drop = TRUE)")
        if len(_random_smooths(term, syntax)) > 1 or set(fit.spec.levels) & {
            node.text for node in term.design.variables
        }:
            lines.append(f"# mgcv takes the effects in {term.text} as independent, so its fit differs a little.")
    if any(one.shape.sampled for one in fit.smooths):
        lines.append("# With so many distinct values mgcv chooses other knots, so its fit differs a little.")
    return list(dict.fromkeys(lines))


def knots(fit: Additive, syntax: RSyntax) -> str:
    """The argument that gives each cycle its length, if there is one."""
    given = {}
    for one in fit.smooths:
        for margin, functions in zip(one.basis.margins, one.shape.functions, strict=True):
            if margin.period is not None:
                [node], points = margin.operands, functions.knots
                # From its two ends mgcv places the same knots, unless the values run on into a later cycle.
                within = isinstance(node, Name) and fit.span(node.name)[1] <= points[-1]
                shown = (format_number(float(point), 12) for point in (points[[0, -1]] if within else points))
                name = syntax.name(node.name) if isinstance(node, Name) else r_text(syntax.expression(node))
                given[name] = f"{name} = c({', '.join(shown)})"
    return f", knots = list({', '.join(given.values())})" if given else ""
