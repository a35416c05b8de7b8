"""The commands that choose among a model's terms."""

from collections.abc import Sequence
from typing import Any

import click

from fitline.cli.models import formula_argument, tabulating
from fitline.cli.options import Fitter, method_of


@tabulating
@formula_argument
@click.option("--keep", multiple=True, metavar="TERM", help="A term that every submodel has. Repeat it for several.")
@click.option("--save", metavar="FILE", help="Save the best model as JSON, for predict --model.")
def select(data: Any, formula: str, fitter: Fitter, keep: Sequence[str], save: str | None) -> Any:
    """Rank the submodels of FORMULA by AICc."""
    found = method_of(fitter(data, formula), "select")(keep)
    if save:
        found.best.save(save)
    return found


@tabulating
@formula_argument
def drop1(data: Any, formula: str, fitter: Fitter) -> Any:
    """Test each term that may be dropped."""
    return method_of(fitter(data, formula), "drop1")()
