"""Whether slopes and differences depend on other predictors, which is what an interaction asks."""

from dataclasses import dataclass

from fitline.analysis.report.effects import Effects
from fitline.analysis.report.evidence import Evidence
from fitline.analysis.report.scales import spoken
from fitline.design.formula.nodes import Name, Node
from fitline.errors import listing


@dataclass(frozen=True, slots=True)
class Interaction:
    focus: str  # the column whose slope or differences are described
    others: list[str]
    outers: list[str]  # those of the others within which the term is nested, so that its test compares nothing
    test: Evidence
    matters: bool  # whether the focus must be described at each value of the others
    variables: list[Node]


def interactions(effects: Effects) -> list[Interaction]:
    """The highest first. One that lies within a clear one has no meaning by itself."""
    grid, found = effects.grid, list[Interaction]()
    for names in sorted((names for names in effects.terms if len(names) > 1), key=len, reverse=True):
        if any(one.matters and set(names) < {one.focus, *one.others} and not one.outers for one in found):
            continue
        outers = [name for name in names if not effects.has_term(set(names) - {name})]
        outers += [outer for name in names for outer in grid.outers(name) if outer in names and outer not in outers]
        inner = [name for name in names if name not in outers] or names
        focus = min(inner, key=lambda name: len(grid.levels[name]) if name in grid.levels else len(grid.values(name)))
        test, terms = effects.test_of(names), effects.terms[names]
        found.append(
            Interaction(
                focus=focus,
                others=[name for name in names if name != focus],
                outers=[name for name in outers if name != focus],
                test=test,
                matters=bool(outers) or not test.is_unclear(effects.level),
                variables=list({part.variable.text: part.variable for term in terms for part in term.parts}.values()),
            )
        )
    return found


def of_interaction(effects: Effects, one: Interaction) -> str:
    response, focus, others = effects.quantity.name, effects.label(one.focus), list(map(effects.label, one.others))
    is_factor, unclear = len(effects.grid.values(one.focus)) > 1, one.test.is_unclear(effects.level)
    if one.outers:
        term = " × ".join(spoken(variable, effects.labels) for variable in one.variables)
        if not one.test:
            return f"The model included the term {term}."
        claim = "no clear association" if unclear else "an association"
        if len(others) == 1 and one.others[0] in effects.grid.levels:
            seen = f"was {claim} between {focus} and {response}"
            if is_factor:
                seen = f"{'was no clear difference' if unclear else 'were differences'} in {response} by {focus}"
            return f"Within the levels of {others[0]}, there {seen} ({one.test})."
        return f"There was {claim} between {response} and the term {term} ({one.test})."
    verb, partner, was = "depend", f"on {others[0]}", "was"
    if len(others) > 1:
        subject, partner = f"The interaction of {listing([focus, *others[:-1]])}", f"on {others[-1]}"
    elif is_factor:
        subject, was = f"The differences in {response} between the levels of {focus}", "were"
    else:
        subject = f"The relation between {focus} and {response}"
        factors = effects.grid.factors.values()
        is_straight = all(isinstance(node, Name) or node.text in factors for node in one.variables)
        if is_straight and effects.quantity.log_ratio is None:
            subject = f"The slope of {response} on {focus}"
        if one.others[0] in effects.grid.levels:
            verb, partner = "differ", f"between the levels of {others[0]}"
    if not one.test:
        return f"{subject} {was} allowed to {verb} {partner}."
    claim = f"did not clearly {verb}" if unclear else f"{verb}ed"
    return f"{subject} {claim} {partner} (interaction: {one.test})."
