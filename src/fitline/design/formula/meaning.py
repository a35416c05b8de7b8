"""What an expression asks of its columns and what it yields, settled before any row is read."""

from collections.abc import Iterable, Mapping
from typing import Literal

from fitline.data.columns import Kind, Role
from fitline.design.bases.intervals import Cut
from fitline.design.bases.smooths import Smooth
from fitline.design.bases.table import BASES, bases_in, basis_of
from fitline.design.formula import comparisons
from fitline.design.formula.functions import COMPARISONS, OPERATORS
from fitline.design.formula.nodes import Call, Chain, Constant, Name, Node, Prefixed
from fitline.design.formula.shorthand import is_indexed, is_named_curve, refuse_outside_curves
from fitline.errors import DataError, FormulaError, quoted
from fitline.spelling import option

type Yield = Literal["number", "logical", "labels", "columns", "string"]

PI = "pi"  # a constant, unless the data have such a column
_YIELDS: dict[Kind, Yield] = {"text": "labels", "coded": "labels", "logical": "logical"}
_CONVERSIONS: dict[str, Role] = {"factor": "labels", "tolower": "text", "as.character": "text", "as.numeric": "value"}
_PRECEDENCE: list[Role] = ["presence", "labels", "text", "value"]


def roles(used: Iterable[Node], removed: Iterable[Node] = ()) -> dict[str, Role]:
    """How each column is wanted. One that is used only as a label need not be a clean number or name."""
    found: dict[str, Role] = {}

    def visit(node: Node, role: Role) -> None:
        if isinstance(node, Name):
            found[node.name] = max(role, found.get(node.name, role), key=_PRECEDENCE.index)
        for child in node.children():
            visit(child, role if role == "presence" else _role_within(node))

    for node in used:
        visit(node, "value")
    for node in removed:
        visit(node, "presence")
    return found


def bare_names(nodes: Iterable[Node]) -> list[str]:
    """The columns that are used other than through a function that says how to take them."""
    names = []
    for node in nodes:
        if isinstance(node, Name):
            names.append(node.name)
        elif not (isinstance(node, Call) and node.function in _CONVERSIONS):
            names += bare_names(node.children())
    return list(dict.fromkeys(names))


def coded_names(nodes: Iterable[Node]) -> set[str]:
    """The columns whose codes as.numeric() asks for."""
    calls = [part for node in nodes for part in node.walk() if isinstance(part, Call) and part.function == "as.numeric"]
    return {inner.name for call in calls if isinstance(inner := call.arguments["x"], Name)}


def _role_within(node: Node) -> Role:
    if isinstance(node, Call) and node.function in _CONVERSIONS:
        return _CONVERSIONS[node.function]
    if isinstance(node, Call) and node.function == "is.na" and isinstance(node.arguments["x"], Name):
        return "presence"
    matching = comparisons.matching(node)
    return "text" if matching and any(map(comparisons.is_label, matching.values)) else "value"


def _is_string(node: Node) -> bool:
    return isinstance(node, Constant) and isinstance(node.value, str)


def yields(node: Node, kinds: Mapping[str, Kind]) -> Yield:
    """What the expression gives. Refuses one that does arithmetic on labels, or the like."""
    match node:
        case Name():
            return _YIELDS.get(kinds.get(node.name, "number"), "number")
        case Constant():
            if isinstance(node.value, str):
                return "string"
            return "logical" if isinstance(node.value, bool) else "number"
        case Prefixed(operator="("):
            return yields(node.operand, kinds)
        case Call(function="cbind"):
            raise FormulaError(f"{node.text} can only be the response of a glm with {option('family', 'binomial')}.")
        case Call() if is_indexed(node) or is_named_curve(node):
            refuse_outside_curves(node)
        case Call(function="I"):
            return yields(node.arguments["x"], kinds)
        case Call() if node.function in BASES and isinstance(smooth := basis_of(node), Smooth):
            for operand in smooth.operands:
                require_number(operand, kinds, node.text)
            if smooth.by is not None and yields(smooth.by, kinds) == "columns":
                raise FormulaError(f"by in {node.text} needs one column.")
            return "columns"
        case Call() if node.function in _CONVERSIONS:
            if yields(node.arguments["x"], kinds) in ("columns", "string"):
                raise FormulaError(f"{node.text} needs one column.")
            reference(node)
            return "number" if node.function == "as.numeric" else "labels"
        case Call(function="cut") if isinstance(cut := basis_of(node), Cut):
            require_number(cut.operands[0], kinds, node.text)
            return "number" if cut.numbered else "labels"
        case Call(function="ifelse"):
            return _chosen(node, kinds)
        case Call(function="is.na") if yields(node.arguments["x"], kinds) not in ("columns", "string"):
            return "logical"
        case Chain() if _compares_with_values(node, kinds):
            return "logical"
        case Chain(operators=("<" | "<=" | ">" | ">=" | "==" | "!=", _, *_)):
            raise FormulaError(f"{node.text} chains comparisons. Join them with &, as in x > 1 & x < 5.")
        case Chain() if unknown := set(node.operators) - OPERATORS.keys() - COMPARISONS.keys():
            raise FormulaError(f"{unknown.pop()} combines terms, so it cannot be used in {node.text}.")
    for child in node.children():
        require_number(child, kinds, node.text)
    if isinstance(node, Call):
        return "columns" if node.function in BASES and basis_of(node).gives_matrix else "number"
    logical = node.operators[0] in COMPARISONS if isinstance(node, Chain) else node.text.startswith("!")
    return "logical" if logical else "number"


def _compares_with_values(chain: Chain, kinds: Mapping[str, Kind]) -> bool:
    if matching := comparisons.matching(chain):
        return yields(matching.subject, kinds) not in ("columns", "string")
    if len(chain.operands) != 2 or chain.operators[0] not in ("<", "<=", ">", ">="):
        return False
    return any(map(_is_string, chain.operands)) and any(comparisons.dated_kind(one, kinds) for one in chain.operands)


def _chosen(call: Call, kinds: Mapping[str, Kind]) -> Yield:
    """What ifelse() gives."""
    require_number(call.arguments["x"], kinds, call.text)
    found = {yields(call.arguments[branch], kinds) for branch in ("yes", "no")}
    if found <= {"labels", "string"}:
        return "labels"
    if not found <= {"number", "logical"}:
        raise FormulaError(f"{call.text} must give either numbers or labels, and one for each row.")
    return "logical" if found == {"logical"} else "number"


def require_number(node: Node, kinds: Mapping[str, Kind], user: str) -> None:
    """Refuse an expression that does not give one number for each row."""
    found = yields(node, kinds)
    if found == "labels":
        raise DataError(f"{user} needs numbers, but {node.text} holds text or categories.")
    if found == "string":
        raise FormulaError(f"{user} needs numbers, not the text {node.text}. Backticks go around a column's name.")
    if found == "columns":
        raise FormulaError(f"{user} needs one number for each row, but {node.text} gives several.")


def reference(node: Node) -> float | str | bool | None:
    """The level that `factor(x, ref=)` puts first."""
    match node.arguments.get("ref") if isinstance(node, Call) else None:
        case None:
            return None
        case Constant(value=value):
            return value
        case Prefixed(operator="-", operand=Constant(value=float() as number)):
            return -number
        case given:
            raise FormulaError(f"ref in {node.text} must be a level, as in ref={quoted(given.text)}.")


def learners(*nodes: Node) -> list[Call]:
    """The calls that learn from the data, once each, the innermost first. Smooths learn after all these."""
    return [basis.call for basis in bases_in(*nodes) if basis.learns and not isinstance(basis, Smooth)]
