"""How a kind of model declares its options, from which the command line makes its own."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    help: str
    type: type = str  # a dict holds a number for each of some names
    metavar: str | None = None
    implies_kind: bool = True  # whether giving it is enough to ask for the kind
    opposite: str | None = None  # the flag that turns it off, if it is on by default
    flag: str | None = None  # its name on the command line, where some command has another use for its own


REML = Option("reml", "restricted maximum likelihood, which is the default, or full.", bool, opposite="ml")
SUBSET = Option("subset", "Use only these rows, as in \"site != 'B'\".", metavar="CONDITION", implies_kind=False)
WEIGHTS = Option("weights", "A column of weights, or an expression like 1/x^2.", metavar="COLUMN", implies_kind=False)
