"""The command that tests hypotheses on a model's coefficients."""

from collections.abc import Sequence
from typing import Any

import click

from fitline.cli.common import level_option
from fitline.cli.models import formula_argument, tabulating
from fitline.cli.options import Fitter, method_of
from fitline.errors import OptionError
from fitline.fit.capabilities import Combinations


@tabulating
@formula_argument
@click.argument("hypotheses", metavar="HYPOTHESIS...", nargs=-1, required=True)
@click.option(
    "--alternative",
    type=click.Choice(["two-sided", "less", "greater"]),
    default="two-sided",
    help="For one hypothesis.",
)
@level_option
def test(data: Any, formula: str, hypotheses: Sequence[str], fitter: Fitter, alternative: str, level: float) -> Any:
    """Test a HYPOTHESIS such as "x = 2" or "ec50[a] / ec50[b] = 1", or several at once."""
    model = fitter(data, formula)
    if not isinstance(model._fit, Combinations):
        raise OptionError(f"test does not apply to {model._fit.title}.")
    return method_of(model, "test")(*hypotheses, alternative=alternative, level=level)
