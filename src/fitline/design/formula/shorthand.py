"""What only a curve's formula may say: a curve by its name, and a parameter for each level, as in `Vm[state]`."""

from collections.abc import Callable, Mapping
from typing import TypeGuard

from fitline.design.formula.functions import INDEX
from fitline.design.formula.named_curves import NAMED_CURVES
from fitline.design.formula.nodes import Call, Chain, Name, Node, Prefixed, column_names
from fitline.design.formula.parser import parse_expression
from fitline.errors import FormulaError


def is_indexed(node: Node) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function == INDEX


def is_named_curve(node: Node) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in NAMED_CURVES


def has_shorthand(node: Node) -> bool:
    return any(is_indexed(part) or is_named_curve(part) for part in node.walk())


def refuse_outside_curves(*nodes: Node) -> None:
    for part in (part for node in nodes for part in node.walk()):
        if is_named_curve(part):
            raise FormulaError(f"{part.function}() is a curve, which goes on the right side of a formula of nls.")
        if is_indexed(part):
            raise FormulaError(
                f"{part.text} asks for a parameter for each level, which only a curve of nls can have. "
                f"A column name with brackets goes in backticks, as in `{part.text}`."
            )


def indices(node: Node) -> dict[str, str]:
    """The column by which each indexed parameter varies."""
    found: dict[str, str] = {}
    uses = [column_names(part.arguments["x"]) + column_names(part.arguments["by"]) for part in _indexed(node)]
    names = [part.name for part in node.walk() if isinstance(part, Name)]
    for name, by in uses:
        if uses.count([name, by]) != names.count(name):
            raise FormulaError(f"{name} varies by {by} in one place, so it must be {name}[{by}] wherever it stands.")
        found[name] = by
    return found


def declared_parameters(node: Node) -> list[str]:
    """The names that are parameters by where they stand, even if the data have such a column."""
    calls = [part for part in node.walk() if is_named_curve(part)]
    places = [call.arguments[name] for call in calls for name in NAMED_CURVES[call.function].parameters]
    return [*indices(node), *(place.name for place in places if isinstance(place, Name))]


def written_out(node: Node, index: Callable[[Call], str] = lambda call: call.arguments["x"].text) -> str:
    """The text with each named curve as its formula. `index` spells an indexed parameter, by default as a plain one."""

    def spell(part: Node) -> str | None:
        if is_indexed(part):
            return index(part)
        if not is_named_curve(part):
            return None
        text = _filled(NAMED_CURVES[part.function].text, part, index)
        return text if part is node else f"({text})"

    return _respelled(node, spell)


def positive_by_convention(node: Node) -> list[Node]:
    """The expressions that R's named curves keep above zero."""
    calls = [part for part in node.walk() if is_named_curve(part)]
    texts = [_filled(text, call, written_out) for call in calls for text in NAMED_CURVES[call.function].positive]
    return [parse_expression(text) for text in texts]


def substituted(node: Node, texts: Mapping[str, str]) -> str:
    """The text with some names replaced."""
    return _respelled(node, lambda part: texts.get(part.name) if isinstance(part, Name) else None)


def _indexed(node: Node) -> list[Call]:
    return [part for part in node.walk() if is_indexed(part)]


def _filled(template: str, call: Call, index: Callable[[Call], str]) -> str:
    texts = {}
    for name, argument in call.arguments.items():
        text = written_out(argument, index)
        texts[name] = f"({text})" if isinstance(argument, Chain | Prefixed) or is_named_curve(argument) else text
    return substituted(parse_expression(template), texts)


def _respelled(node: Node, spell: Callable[[Node], str | None]) -> str:
    if (text := spell(node)) is not None:
        return text
    inner = [_respelled(child, spell) for child in node.children()]
    if inner == [child.text for child in node.children()]:
        return node.text
    if isinstance(node, Chain):
        return inner[0] + "".join(f" {sign} {text}" for sign, text in zip(node.operators, inner[1:], strict=True))
    if isinstance(node, Prefixed):
        return f"({inner[0]})" if node.operator == "(" else node.operator + inner[0]
    assert isinstance(node, Call)
    words = [text if name == "x" else f"{name} = {text}" for name, text in zip(node.arguments, inner, strict=True)]
    return f"{node.function}({', '.join(words)})"
