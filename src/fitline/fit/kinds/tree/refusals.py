"""What a tree cannot be grown from."""

from numbers import Integral, Real

from fitline.data.sources.source import Source
from fitline.design.formula import meaning
from fitline.design.formula.nodes import column_names
from fitline.design.formula.terms import Formula
from fitline.design.spec import DesignSpec
from fitline.errors import DataError, FormulaError, OptionError
from fitline.spelling import option_name


def check_options(cp: object, min_split: object, min_leaf: object) -> None:
    if cp is not None and (isinstance(cp, bool) or not isinstance(cp, Real) or not 0 <= float(cp) <= 1):
        raise OptionError(
            f"{option_name('cp')} must be a share from 0 to 1, such as 0.01, not {cp!r}. Without it, cross-validation "
            "prunes the tree."
        )
    for name, value in ("min_split", min_split), ("min_leaf", min_leaf):
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
            raise OptionError(f"{option_name(name)} must be a whole number of rows, at least 1, not {value!r}.")


def refuse_stream(source: Source) -> None:
    if source.streamed:
        raise DataError(
            "A tree sorts all rows by each predictor, so it needs them in memory at once, and these data come as a "
            "stream of pieces. Pass one frame, as from fl.read(path), concat, collect() or compute(), or a smaller "
            "file with a sample of the rows."
        )


def check_formula(formula: Formula, source: Source) -> None:
    if formula.offsets:
        raise FormulaError("A tree takes no offset. Subtract it from the response, as in I(y - z) ~ x.")
    if not formula.terms:
        raise FormulaError(f"{formula.text} has no predictor to split on. Add one, as in y ~ x.")
    if crossed := [term for term in formula.terms if len(term) > 1]:
        names = [part.text for part in crossed[0]]
        raise FormulaError(
            f"A tree finds interactions by itself, so it takes no {':'.join(names)}. Write {' + '.join(names)}."
        )
    response = formula.response
    kinds = source.kinds({name: role for name, role in meaning.roles([response]).items() if name in source.names})
    if set(kinds) == set(column_names(response)) and meaning.yields(response, kinds) == "labels":
        raise DataError(
            f"A regression tree needs a numeric response, but {response.text} holds labels. For the share of rows "
            f'with one label, write I({response.text} == "label") as the response.'
        )


def check_columns(spec: DesignSpec) -> None:
    for term in spec.terms:
        if term.parts and not term.parts[0].is_factor and len(term.names()) > 1:
            raise FormulaError(
                f"{term.parts[0].variable.text} makes several columns, and a tree finds a curve by itself. "
                "Give it the plain predictor."
            )
