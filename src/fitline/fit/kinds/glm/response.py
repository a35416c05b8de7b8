"""The forms in which a binomial response may be given."""

from dataclasses import replace

from fitline.data.columns import Chunk
from fitline.data.sources.source import Source
from fitline.design.factors import LevelSet
from fitline.design.formula import meaning
from fitline.design.formula.nodes import Call, Chain, Constant, Node
from fitline.design.formula.terms import Formula
from fitline.design.reader import Reader
from fitline.errors import DataError, FormulaError, listing, quoted


def as_share(formula: Formula, weights: Node | None, success: str | None) -> tuple[Formula, Node | None]:
    """A binomial formula with a response from 0 to 1, and with the number of trials in its weights."""
    response = formula.response
    if success is not None:
        label = Constant(quoted(success), response.start, success)
        return replace(formula, response=Chain(response.text, response.start, (response, label), ("==",))), weights
    if not (isinstance(response, Call) and response.function == "cbind"):
        return formula, weights
    if "failures" not in response.arguments:
        raise FormulaError(f"{response.text} needs two counts, as in cbind(yes, no).")
    yes, no = response.arguments["x"], response.arguments["failures"]
    trials = Chain(f"{yes.text} + {no.text}", response.start, (yes, no), ("+",))
    share = Chain(response.text, response.start, (yes, trials), ("/",))
    both = trials if weights is None else Chain(f"({trials.text}) * {weights.text}", 0, (trials, weights), ("*",))
    return replace(formula, response=share), both


def second_label(response: Node, source: Source) -> str | None:
    """For a response of two labels, the one that counts as a success, as in R."""
    request = meaning.roles([response])
    if response.text.startswith("cbind(") or meaning.yields(response, kinds := source.kinds(request)) != "labels":
        return None
    reader = Reader(request, kinds, None)

    def seen(chunk: Chunk) -> LevelSet:
        return LevelSet.of(response, reader.usable(chunk, slice(0, chunk.rows), {}).scope.labels(response))

    labels = source.fold_anywhere(request, seen, LevelSet.merge).in_order()
    if len(labels) != 2:
        raise DataError(
            f"A binomial response has two labels, but {response.text} has {len(labels)}: "
            f"{listing(map(quoted, labels))}. "
            f'Say which one counts, as in I({response.text} == "{labels[0] if labels else "yes"}").'
        )
    return labels[1]
