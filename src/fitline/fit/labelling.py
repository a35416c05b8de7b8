"""The user's own words for columns and terms, as plots, tables, equations and reports show them."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from fitline.data.sources.source import Source
from fitline.design.coding import INTERCEPT
from fitline.design.formula.nodes import Constant, column_names, spelled
from fitline.design.formula.zeros import PREFIX
from fitline.design.spec import DesignSpec
from fitline.errors import OptionError, nearest, quoted
from fitline.fit.capabilities import Coefficients
from fitline.fit.model import Model

_STRING = r'"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`'
# Where a name stands in a phrase. Elsewhere the same word is English: "Cook's distance" is not the column `distance`.
_BEFORE = (
    r"(?:^|[-+*/^~=:,;(|√×≥≤<>&] ?|\b(?:of|by|on|for|and|against|each|where|this|that|[Aa]t|[Mm]ean|[Mm]edian"
    r"|Fitted|Observed|Predicted) )"
)
_AFTER = r"(?=$|\.(?!\w)| ?[-+*/^~=:,;)|×≥≤<>&]| \(| (?:is|by|on|at|in|and|with|without|per|for|from|up)\b)"
_OWN_PHRASES = ("against fitted", "against leverage", "size of tree", "Good predictions", "Normal Q–Q")
_SUM, _PRODUCT = r"\S ?\+ ?\w| [-−–] ", r"[*/×·]"


def _has_sign(label: str, signs: str) -> bool:
    """Outside its parentheses, which mostly hold a unit."""
    return bool(re.search(signs, re.sub(r"\([^()]*\)", "unit", label)))


def is_one_word(label: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", label))


@dataclass(frozen=True)
class Labelling:
    """Whatever has no label comes back as it is."""

    given: Mapping[str, str] = field(default_factory=dict)
    coefficients: Mapping[str, str] = field(default_factory=dict)  # those whose names join a column to a level

    def __bool__(self) -> bool:
        return bool(self.given)

    def column(self, name: str) -> str:
        """The label of a column, by its name in the data."""
        return self.given.get(name, name)

    def term(self, text: str) -> str:
        """A piece of a formula or a coefficient's name, such as `log(Temp)` or `sexmale`, with its labels."""
        if not self.given or text in self._spellings or text in self.coefficients:
            return self._spellings.get(text, self.coefficients.get(text, text))
        pattern = rf"(?<![\w.])({self._names})(?![\w.(]| = )|{_STRING}"
        return re.sub(pattern, lambda found: self._in_place(found, 1) if found[1] else found[0], text)

    def factor(self, text: str) -> str:
        """A term that is multiplied."""
        shown = self.term(text)
        return f"({shown})" if shown != text and _has_sign(shown, _SUM) else shown

    def _in_place(self, found: re.Match[str], group: int) -> str:
        """A label stays one quantity: with "Mass - tare" for x, x^2 is not Mass - tare^2."""
        label = self._spellings[found[group]]
        before, after = found.string[: found.start(group)].rstrip(), found.string[found.end(group) :].lstrip()
        needs_brackets = (
            (_has_sign(label, _SUM) and (before.endswith(tuple("-*/^×")) or after.startswith(tuple("*/^×"))))
            or (_has_sign(label, _PRODUCT) and before.endswith(("/", "^")))
            or (after.startswith("^") and not is_one_word(label))
        )
        return f"({label})" if needs_brackets else label

    def phrase(self, text: str) -> str:
        """A title or a few words of fitline's own, such as "Residuals against Temp", with its labels."""
        if not self.given or text in self._spellings or text in self.coefficients:
            return self.term(text)
        if any(own in text for own in _OWN_PHRASES):
            return text
        pattern = rf"({_BEFORE})({self._names}){_AFTER}"
        return re.sub(pattern, lambda found: found[1] + self._in_place(found, 2), text)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {**self.coefficients, **{spelled(name): label for name, label in self.given.items()}, **self.given}

    @cached_property
    def _names(self) -> str:
        return "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))


UNLABELLED = Labelling()


def labelling(labels: object, *subjects: Model | Source, others: Collection[str] = ()) -> Labelling:
    """The checked labels. A key is a column of the data, a term or coefficient of a model, or one of `others`.

    A column that is not shown may have a label too, so that one dict serves a whole thesis.
    """
    if labels is None:
        return UNLABELLED
    if not isinstance(labels, Mapping):
        raise OptionError("labels must be a dict from a column's name to its label, as in {'Temp': 'Temperature'}.")
    known = dict.fromkeys([*(name for one in subjects for name in _names_in(one)), *others])
    for name, label in labels.items():
        if not (isinstance(name, str) and name and name in known):
            hint = nearest(str(name), known, "names")
            raise OptionError(f"There is a label for {quoted(name)}, which is no column or term here. {hint}")
        if not isinstance(label, str):
            raise OptionError(f"The label of {quoted(name)} must be text, not {label!r}.")
    plain, coefficients = Labelling(dict(labels)), dict[str, str]()
    for spec in (one.spec for one in subjects if isinstance(one, Model) and labels):
        coefficients |= _coefficient_labels(spec, plain)
        if spec.formula.zeros is not None:
            of_zeros = _coefficient_labels(spec.of_zeros, plain)
            coefficients |= of_zeros | {PREFIX + name: f"Extra zeros: {label}" for name, label in of_zeros.items()}
    return Labelling(plain.given, coefficients)


def _names_in(subject: Model | Source) -> Iterable[str]:
    if isinstance(subject, Source):
        return subject.names
    formula = subject.spec.formula
    nodes = [formula.response, *formula.variables, *formula.offsets]
    nodes += [group for random in formula.random for group in random.groups]
    estimated = subject.estimates().terms if isinstance(subject, Coefficients) else []
    return [
        *(name.partition("[")[0] for name in estimated),  # a curve's Vm, of Vm[treated]
        *column_names(*nodes),
        *(part.text for node in nodes for part in node.walk() if not isinstance(part, Constant)),
        *(term.label for term in subject.spec.terms),
        *(estimated),
        *subject.source.names,
    ]


def _coefficient_labels(spec: DesignSpec, labels: Labelling) -> dict[str, str]:
    """Such as "Species: Gentoo × Flipper length", for each coefficient that has a labelled part."""
    found: dict[str, str] = {}
    for term in spec.terms:
        texts = [part.variable.text for part in term.parts]
        if term.label == INTERCEPT or all(labels.term(text) == text for text in texts):
            continue
        named = labels.factor if len(texts) > 1 else labels.term
        each = [
            [
                labels.given.get(text + suffix, named(text) + (f": {suffix}" if suffix else ""))
                for suffix in part.suffixes
            ]
            for text, part in zip(texts, term.parts, strict=True)
        ]
        shown = (" × ".join(reversed(pieces)) for pieces in product(*reversed(each)))
        found |= dict(zip(term.names(), shown, strict=True))
        if len(term.parts) > 1:
            found.setdefault(term.label, " × ".join(map(named, texts)))
    return found
