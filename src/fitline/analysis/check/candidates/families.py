"""Other distributions and links for the response."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fitline.analysis.check.candidates.subject import FEW_VARIABLES, Candidate, Subject
from fitline.arrays import Vector
from fitline.design.formula.nodes import Call, Chain, Name, Node
from fitline.design.formula.terms import rewritten, term_label

COUNTS = {"poisson": "Poisson", "negative_binomial": "negative binomial"}
CLUMPED = 5.0  # a variance of so many times the mean is no Poisson count's
SMALL_COUNT = 5  # whole numbers that never come this low are more likely measurements


def _in_family(
    subject: Subject, name: str, proviso: str = "", response: str = "", **options: Any
) -> Iterator[Candidate]:
    """The family takes over the spread from any rule for it."""
    formula, kind, model = subject.formula, "glm", "model"
    if formula.additive:
        kind, model = "gam", "additive model"
    elif formula.random:
        kind, model = "glmer", "mixed model"
    if (formula.additive or formula.random) and options["family"].startswith("quasi"):
        return
    text = rewritten(formula, response) if response and response != formula.response.text else ""
    for found in subject.as_kind(
        f"a {name} {model}{proviso}", kind, text, **{"link": None, "variance": None, **options}
    ):
        yield found._replace(doubtful=proviso.startswith(", if"))


def _whole(values: Vector) -> bool:
    return bool(np.allclose(values, np.round(values), rtol=0, atol=1e-8))


def families(subject: Subject) -> Iterator[Candidate]:
    """Those that give the response another spread or shape."""
    family = subject.fit.family
    if family.normal:
        yield from _for_line(subject)
    elif family.of_trials:
        if not family.quasi:
            yield from _estimated_dispersion(subject)
    elif _of_counts(subject):
        yield from _clumped(subject)
        if not family.estimates_dispersion:
            yield from _estimated_dispersion(subject)
        yield from _inflated(subject, "~ 1")
    elif not subject.formula.offsets or family.link.name == "log":
        yield from _log_normal(subject)


def _of_counts(subject: Subject) -> bool:
    family = subject.fit.family
    return not family.normal and not family.of_trials and bool(family.allows(np.zeros(1))[0])


def _for_line(subject: Subject) -> Iterator[Candidate]:
    base, transform = subject.fit.transform.base, subject.fit.transform
    if subject.formula.offsets and transform.names != ["log"]:  # only then is an offset on the scale of a log link
        return
    values = subject.cases.scope.vector(base)
    low, high = subject.span(base) if isinstance(base, Name) else (values.min(), values.max())
    if low >= 0 and high <= 1 and not subject.formula.offsets:
        yield from _shares(subject, base, values)
    if not low >= 0 or np.isin(values, (0, 1)).all():
        return
    counts = list(_counts(subject, base, low)) if _whole(values) else []
    amounts: list[Candidate] = []
    if low > 0:
        amounts += _in_family(subject, "gamma", " with a log link", base.text, family="gamma", link="log")
    elif not counts and high > 1:
        amounts += _in_family(subject, "quasi-Poisson", "", base.text, family="quasipoisson")
    yield from [*counts, *amounts] if low <= SMALL_COUNT else [*amounts, *counts]


def gamma_line(subject: Subject) -> Iterator[Candidate]:
    """The same line, with a spread in proportion to it."""
    if subject.fit.family.normal and subject.is_positive(subject.formula.response):
        yield from _in_family(subject, "gamma", " with an identity link", family="gamma", link="identity")


def _counts(subject: Subject, base: Node, low: float) -> Iterator[Candidate]:
    if subject.recipe.options.get("weights"):
        return
    proviso = ", if these are counts" if low > 0 else ""
    rows = subject.cases.found
    names = dict(COUNTS)
    if low > 0 and np.var(rows.pearson) > CLUMPED * np.mean(rows.observed):
        del names["poisson"]
    for family, name in names.items():
        for found in _in_family(subject, name, proviso, base.text, family=family):
            yield found._replace(preferred=low == 0)


def _shares(subject: Subject, base: Node, values: Vector) -> Iterator[Candidate]:
    response = base.text if isinstance(base, Name | Call) else f"I({base.text})"
    options: dict[str, Any] = {}
    if isinstance(base, Chain) and base.operators == ("/",):
        totals: Vector | None = subject.cases.scope.vector(base.operands[1])
        options["weights"] = base.operands[1].text
    else:
        totals = subject.cases.rows().weights
    if totals is None:
        totals = np.ones(len(values))
    if _whole(totals) and _whole(values * totals):
        for found in _in_family(subject, "logistic", "", response, family="binomial", **options):
            yield found._replace(preferred=True)
    if not np.isin(values, (0, 1)).all():
        yield from _in_family(subject, "quasi-binomial", "", response, family="quasibinomial", **options)


def _estimated_dispersion(subject: Subject) -> Iterator[Candidate]:
    if not (subject.formula.random or subject.formula.additive or subject.formula.zeros):
        yield Candidate("an estimated dispersion", subject.with_options(family=f"quasi{subject.fit.family.name}"))


def _clumped(subject: Subject) -> Iterator[Candidate]:
    if not subject.fit.family.parameters:
        yield Candidate("a negative binomial model", subject.with_options(family="negative_binomial"))


def _inflated(subject: Subject, zeros: str) -> Iterator[Candidate]:
    formula = subject.formula
    if formula.random or formula.additive or subject.cases.found.observed.all():
        return
    if formula.zeros and (formula.zeros.terms or zeros == "~ 1"):
        return
    chance = "" if zeros == "~ 1" else ", whose extra zeros depend on the predictors"
    for family in ["negative_binomial"] if subject.fit.family.parameters else COUNTS:
        words = f"a zero-inflated {COUNTS[family]} model{chance}"
        yield from subject.as_kind(words, "glm", family=family, link=None, zeros=zeros)


def for_zeros(subject: Subject) -> Iterator[Candidate]:
    if not _of_counts(subject):
        yield from families(subject)
        return
    yield from _inflated(subject, "~ 1")
    yield from _clumped(subject)
    alone = [term_label(term) for term in subject.formula.terms if len(term) == 1]
    if 0 < len(alone) <= FEW_VARIABLES:
        yield from _inflated(subject, f"~ {' + '.join(alone)}")


def _log_normal(subject: Subject) -> Iterator[Candidate]:
    formula = subject.formula
    kind = "lmer" if formula.random else "lm"
    text = rewritten(formula, f"log({formula.response.text})")
    words = f"normal errors in the log of {formula.response.text}"
    yield from subject.as_kind(words, "gam" if formula.additive else kind, text, family=None, link=None)


def links(subject: Subject) -> Iterator[Candidate]:
    """An offset has the scale of its link, and so rules out any other."""
    family = subject.fit.family
    if family.normal or subject.formula.offsets or subject.formula.zeros:
        return
    usual = ("logit", "cloglog", "probit") if family.of_trials else ("log", "identity")
    for link in usual:
        if link != family.link.name:
            yield Candidate(f"the {link} link", subject.with_options(link=link))
