"""What a fit's plain attributes are made of."""

from collections.abc import Sequence

from fitline.arrays import Vector
from fitline.design.formula.synonyms import in_r
from fitline.errors import ModelError
from fitline.fit.model import Model


class Inapplicable(ModelError, AttributeError):
    """Explains why a member is absent, and leaves it absent for `hasattr`."""


class ByTerm(dict[str, float]):
    """A number for each term, which can also be looked up as the formula spelled it, as in `np.log(x)`."""

    def __missing__(self, term: str) -> float:
        if isinstance(term, str) and in_r(term) in self:
            return self[in_r(term)]
        raise KeyError(term)


def by_term(terms: Sequence[str], values: Vector) -> dict[str, float]:
    return ByTerm(zip(terms, values.tolist(), strict=True))


def measure(fit: Model, name: str) -> float:
    """One of the columns of `glance`."""
    found = fit.glance()
    if name not in found:
        raise Inapplicable(
            f"{name} does not apply to {fit.title}. Its glance() has {', '.join(found)}, and cross_validate() gives "
            "the errors and an R² in held-out rows."
        )
    return float(found[name])
