"""An additive model as mgcv writes it."""

import json

from fitline.data.numerals import format_number
from fitline.design.bases.smooths import Smooth
from fitline.design.formula.nodes import Name, column_names, spelled
from fitline.design.formula.terms import RandomTerm, term_label
from fitline.fit.additive.fit import Additive


def formula(fit: Additive) -> str:
    """Random terms become smooths, and a period moves to the knots."""
    own = fit.spec.formula
    smooths = {one.term.label: _smooth(one.basis) for one in fit.smooths}
    terms = [smooths.get(label, label) for label in map(term_label, own.terms)]
    terms += [offset.text for offset in own.offsets]
    terms += [smooth for term in own.random for smooth in _random_smooths(term)]
    return f"{own.response.text} ~ {' + '.join(terms if own.intercept else ['0', *terms])}"


def _smooth(basis: Smooth) -> str:
    options = [f"{name} = {node.text}" for name, node in basis.call.arguments.items() if name in ("k", "bs", "by")]
    return f"{basis.call.function}({', '.join([*(node.text for node in basis.operands), *options])})"


def _group_name(term: RandomTerm) -> str:
    return spelled("_".join([*(node.name for node in term.groups), "group"]))


def _random_smooths(term: RandomTerm) -> list[str]:
    group = _group_name(term)
    columns = [[group]] if term.design.intercept else []
    columns += [[group, *(node.text for node in own)] for own in term.design.terms]
    return [f's({", ".join(names)}, bs = "re")' for names in columns]


def preparation(fit: Additive) -> list[str]:
    """mgcv takes no text for a factor, and fits no curve for the first level of an ordered one."""
    # Unlike lm, it also keeps the rows that lack only a subtracted column.
    gaps = [spelled(name) for name in column_names(*fit.spec.formula.removed) if fit.tally.missing.get(name)]
    lines = [f"data <- data[!is.na(data${name}), ]" for name in gaps]
    for one in fit.smooths:
        if one.level is not None and isinstance(by := one.basis.by, Name):
            lines.append(f"data${by.text} <- factor(data${by.text}, ordered = FALSE)")
    for term in fit.spec.formula.random:
        columns = ", ".join(f"data${node.text}" for node in term.groups)
        lines.append(f"data${_group_name(term)} <- interaction({columns}, drop = TRUE)")
        if len(_random_smooths(term)) > 1 or set(fit.spec.levels) & {node.text for node in term.design.variables}:
            lines.append(f"# mgcv takes the effects in {term.text} as independent, so its fit differs a little.")
    if any(one.shape.sampled for one in fit.smooths):
        lines.append("# With so many distinct values mgcv chooses other knots, so its fit differs a little.")
    return list(dict.fromkeys(lines))


def knots(fit: Additive) -> str:
    """The argument that gives each cycle its length, if there is one."""
    given = {}
    for one in fit.smooths:
        for margin, functions in zip(one.basis.margins, one.shape.functions, strict=True):
            if margin.period is not None:
                [node], points = margin.operands, functions.knots
                # From its two ends mgcv places the same knots, unless the values run on into a later cycle.
                within = isinstance(node, Name) and fit.span(node.name)[1] <= points[-1]
                shown = (format_number(float(point), 12) for point in (points[[0, -1]] if within else points))
                name = node.text if isinstance(node, Name) else json.dumps(node.text)
                given[name] = f"{name} = c({', '.join(shown)})"
    return f", knots = list({', '.join(given.values())})" if given else ""
