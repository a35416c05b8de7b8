"""Formulas with random terms, as lme4 writes them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from fitline.design.formula.nodes import Call, Chain, Name, Node, Prefixed, column_names, fault
from fitline.design.formula.terms import Formula, RandomTerm, expand, is_bar, sides, term_label
from fitline.errors import FormulaError


def has_random_terms(text: str) -> bool:
    return any(_bar(node) for _, node in _summands(sides(text)[1]))


def expand_mixed(text: str, columns: Sequence[str]) -> Formula:
    """The fixed terms, with the random ones in `random`. A dot leaves out the grouping columns."""
    return _expand_mixed(text, tuple(columns) if "." in column_names(sides(text)[1]) else ())


@lru_cache(maxsize=256)
def _expand_mixed(text: str, columns: tuple[str, ...]) -> Formula:
    response, right = sides(text)
    fixed, random = ["1"], list[RandomTerm]()
    for sign, node in _summands(right):
        if (bar := _bar(node)) is None:
            if inner := _bar_within(node):
                raise fault(text, inner.start, "A random term is added by itself, as in y ~ x + (1 | plot).")
            fixed += [sign, node.text]
        elif sign == "-":
            raise fault(text, node.start, "A random term cannot be removed.")
        else:
            random += _terms_of(text, bar, response)
    if not random:
        raise FormulaError("The formula has no random term, such as (1 | plot). Add one, or use lm or glm.")
    grouping = {node.name for term in random for node in term.groups}
    formula = expand(f"{response.text} ~ {' '.join(fixed)}", [name for name in columns if name not in grouping])
    variables = {
        node.text: node for design in [*(term.design for term in random), formula] for node in design.variables
    }
    in_order = dict.fromkeys([*(node.text for node in formula.variables), *variables])
    return replace(
        formula,
        text=f"{response.text} ~ {right.text}",
        variables=tuple(variables[name] for name in in_order),
        random=tuple(random),
    )


def _summands(node: Node) -> list[tuple[str, Node]]:
    if isinstance(node, Chain) and node.operators[0] in ("+", "-"):
        return [("+", node.operands[0]), *node.steps()]
    return [("+", node)]


def _bar(node: Node) -> Chain | None:
    if not (isinstance(node, Prefixed) and node.operator == "("):
        return None
    return node.operand if is_bar(node.operand) else _bar(node.operand)


def _bar_within(node: Node) -> Node | None:
    if is_bar(node):
        return node
    return None if isinstance(node, Call) else next(filter(None, map(_bar_within, node.children())), None)


def _terms_of(text: str, bar: Chain, response: Node) -> Iterator[RandomTerm]:
    if len(bar.operands) > 2:
        raise fault(text, bar.operands[2].start, "A random term has one bar. For nested groups, write (1 | a/b).")
    left, right = bar.operands
    if "." in column_names(left, right):
        raise fault(text, bar.start, "A random term cannot hold a dot. Name its columns.")
    design = expand(f"{response.text} ~ {left.text}", ())
    if design.offsets or not (design.terms or design.intercept):
        raise fault(text, left.start, "What varies by group is 1 or some terms, as in (1 | plot) or (age | tree).")
    designs = [design]
    if bar.operators[0] == "||":
        parts = [*(["1"] if design.intercept else []), *(f"0 + {term_label(term)}" for term in design.terms)]
        designs = [expand(f"{response.text} ~ {part}", ()) for part in parts]
    for groups in _groupings(text, right):
        if clash := next((node for node in groups if node.name in column_names(response)), None):
            raise fault(text, clash.start, f"The response's column {clash.text} cannot also be a grouping.")
        yield from (RandomTerm(one, groups) for one in designs)


def _groupings(text: str, node: Node) -> list[tuple[Name, ...]]:
    """As in lme4, `a/b` gives `b:a` and `a`."""
    match node:
        case Name():
            return [(node,)]
        case Prefixed(operator="("):
            return _groupings(text, node.operand)
        case Call(function="factor", arguments={"x": Name() as inner}):
            return [(inner,)]
        case Chain() if set(node.operators) in ({":"}, {"/"}):
            parts = [_groupings(text, operand) for operand in node.operands]
            found = parts[0]
            for part in parts[1:]:
                if node.operators[0] == "/":
                    found = [*((*inner, *found[0]) for inner in part), *found]
                else:
                    found = [(*outer, *inner) for outer in found for inner in part]
            return [tuple({one.name: one for one in groups}.values()) for groups in found]
    raise fault(text, node.start, "A grouping is a column, or columns joined by : or /, as in (1 | stand/plot).")
