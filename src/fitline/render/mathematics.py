"""A curve's formula as LaTeX mathematics that needs no package."""

import re
from collections.abc import Sequence

from fitline.design.formula import shorthand
from fitline.design.formula.nodes import Call, Chain, Constant, Name, Node, Prefixed
from fitline.design.formula.parser import parse_expression
from fitline.fit.labelling import Labelling, is_one_word
from fitline.render.latex import escaped

GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi
    omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega""".split()
_LETTER = "|".join([*GREEK, "[A-Za-z]"])
_SUBSCRIPTED = (  # b_0 and mu.max, then b0 and EC50, then Vmax, then Km
    r"([^\W\d_]+)[_.]([^\W_]+)",
    r"([^\W\d_]+)(\d+)",
    rf"({_LETTER})(max|min|mid|inf|opt|ref|sat)",
    r"([A-Z])([a-z])",
)
_FUNCTIONS = {
    **{name: f"\\{name}" for name in ("exp", "sin", "cos", "tan")},
    **{f"a{name}": f"\\arc{name}" for name in ("sin", "cos", "tan")},
    "log": r"\ln",
    "log2": r"\log_{2}",
    "log10": r"\log_{10}",
}
_SIGNS = {"<=": r"\leq", ">=": r"\geq", "==": "=", "!=": r"\neq", "&": r"\wedge", "|": r"\vee", "!": r"\neg "}


def words(text: str) -> str:
    return rf"\mbox{{{escaped(text)}}}"


def number(text: str) -> str:
    mantissa, _, power = text.partition("e")
    return rf"{mantissa} \times 10^{{{int(power)}}}" if power else mantissa


class Mathematics:
    """`parameters` are named as in the table of estimates, where Vm[treated] is that of one level."""

    def __init__(self, parameters: Sequence[str], labels: Labelling) -> None:
        self.labels = labels
        self.parts = {name: _split(name) for name in dict.fromkeys(one.partition("[")[0] for one in parameters)}
        if len(set(self.parts.values())) < len(self.parts):  # b1 and b_1 must not look alike
            self.parts = {name: (words(name), "") for name in self.parts}
        self.parts |= {name: (words(labels.column(name)), "") for name in self.parts if name in labels.given}

    def parameter(self, name: str) -> str:
        if "[" in name and name in self.labels.given:
            return words(self.labels.given[name])
        symbol, _, level = name.partition("[")
        return self._symbol(symbol, level.removesuffix("]"))

    def _symbol(self, name: str, index: str = "") -> str:
        base, subscript = self.parts[name]
        below = [subscript] if subscript else []
        if index:
            below.append(rf"\mbox{{\scriptsize {escaped(index)}}}")
        return f"{base}_{{{','.join(below)}}}" if below else base

    def side(self, node: Node) -> str:
        """With named curves, such as SSlogis, written out."""
        return self._bare(parse_expression(shorthand.written_out(node, lambda call: call.text)))

    def _bare(self, node: Node) -> str:
        """Without outer parentheses, for a place that groups by itself."""
        if isinstance(node, Prefixed) and node.operator == "(":
            return self._bare(node.operand)
        if isinstance(node, Call) and node.function == "I":
            return self._bare(node.arguments["x"])
        return self._set(node)

    def _set(self, node: Node) -> str:
        match node:
            case Name(name=name) if name in self.parts:
                return self._symbol(name)
            case Name(name=name):
                is_symbol = name not in self.labels.given and re.fullmatch("pi|[A-Za-z]", name)
                return _letters(name) if is_symbol else words(self._column(name))
            case Constant(value=float()):
                return number(node.text)
            case Prefixed(operator="("):
                return _bracketed(self._bare(node))
            case Prefixed(operator=operator):
                return _SIGNS.get(operator, operator) + self._set(node.operand)
            case Call():
                return self._call(node)
            case Chain():
                return self._chain(node)
        return words(node.text)

    def _column(self, name: str) -> str:
        return self.labels.factor(name) if name in self.labels.given else name

    def _is_compound(self, node: Node) -> bool:
        """Whether a power of it would seem to be of its last part alone."""
        if isinstance(node, Name):
            label = self.labels.column(node.name)
            return not is_one_word(label) and self._column(node.name) == label
        return isinstance(node, Constant) and "e" in node.text

    def _call(self, call: Call) -> str:
        if shorthand.is_indexed(call):
            symbol, by = (getattr(call.arguments[name], "name", "") for name in ("x", "by"))
            return self._symbol(symbol, self.labels.column(by))
        each = [self._bare(argument) for argument in call.arguments.values()]
        match call.function:
            case "I":
                return _bracketed(each[0])
            case "sqrt":
                return rf"\sqrt{{{each[0]}}}"
            case "abs":
                return rf"\left|{each[0]}\right|"
            case "log1p":
                return r"\ln" + _bracketed(f"1 + {each[0]}")
            case "log" if "base" in call.arguments:
                return rf"\log_{{{self._bare(call.arguments['base'])}}}{_bracketed(self._bare(call.arguments['x']))}"
        return _FUNCTIONS.get(call.function, words(call.function)) + _bracketed(", ".join(each))

    def _chain(self, chain: Chain) -> str:
        first = chain.operands[0]
        text = self._bare(first) if chain.operators[0] == "/" else self._set(first)
        for operator, operand in chain.steps():
            if operator == "/":
                text = rf"\frac{{{text}}}{{{self._bare(operand)}}}"
            elif operator == "^":
                base = _bracketed(text) if self._is_compound(first) else text
                text = f"{{{base}}}^{{{self._bare(operand)}}}"
            elif operator == "*":
                factor = self._set(operand)
                text += rf" \cdot {_bracketed(factor) if factor.startswith('-') else factor}"
            else:
                text += f" {_SIGNS.get(operator, operator if operator in '+-<>' else words(operator))} "
                text += self._set(operand)
        return text


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _split(name: str) -> tuple[str, str]:
    """A parameter's symbol and its subscript."""
    for pattern in _SUBSCRIPTED:
        if name not in GREEK and (found := re.fullmatch(pattern, name)):
            base, below = found.groups()
            return _letters(base), r"\infty" if below == "inf" else _letters(below, upright=True)
    return _letters(name), ""


def _letters(name: str, upright: bool = False) -> str:
    if name in GREEK:
        return f"\\{name}"
    if not (name.isascii() and name.isalnum()):
        return words(name)
    return name if name.isdigit() or (len(name) == 1 and not upright) else rf"\mathrm{{{name}}}"
