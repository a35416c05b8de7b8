"""Remedies for rows that belong together, in groups or in time."""

from collections.abc import Callable, Iterator, Sequence
from operator import or_
from typing import Any

from fitline.analysis.check.candidates.spreads import other_errors
from fitline.analysis.check.candidates.subject import Candidate, Subject
from fitline.analysis.check.finding import Finding
from fitline.data.columns import Chunk, Numbers
from fitline.design.formula.nodes import column_names, spelled
from fitline.design.formula.parser import parse_expression
from fitline.design.formula.terms import term_label
from fitline.design.grouping import Grouping
from fitline.design.reader import Rows
from fitline.errors import listing
from fitline.fit.capabilities import LinearPredictor
from fitline.fit.mixed.fit import Mixed
from fitline.fit.recipe import GIVEN

FEWEST_RANDOM = 5  # fewer groups say too little of their variance
MOST_FIXED = 10
MOST_WITHOUT_RANDOM = 100  # for kinds that have no mixed form
MOST_SLOPES = 2


def among_groups(subject: Subject, finding: Finding) -> Iterator[Candidate]:
    grouping = finding.grouping or str(finding.term)
    # A formula can name only columns, and not values that were given for each row.
    given = GIVEN["groups"] in grouping
    columns = [grouping] if given or grouping in subject.fit.source.names else column_names(parse_expression(grouping))
    confounded = finding.test == "within and between"
    if not given and isinstance(subject.fit, LinearPredictor):
        count, factors = _as_factors(subject, columns)
        slopes = list(finding.terms[:MOST_SLOPES]) if finding.test == "random slopes" else []
        random = list(_as_random(subject, ":".join(map(spelled, columns)), slopes))
        if len(finding.groupings) > 1 and not slopes:
            terms = " + ".join(f"(1 | {one})" for one in reversed(finding.groupings))
            random[:0] = _mixed(subject, f"an intercept for each {listing(finding.groupings[::-1])}", terms)
        worth_a_term = confounded or count <= (MOST_FIXED if random else MOST_WITHOUT_RANDOM)
        fixed = list(_as_term(subject, columns, factors, slopes)) if worth_a_term else []
        if worth_a_term and not slopes and (confounded or count < FEWEST_RANDOM):  # their slopes may differ as well
            suspects = finding.terms or [node.text for node in subject.parametric(subject.numeric)]
            if 0 < len(suspects) <= MOST_SLOPES and set(suspects).isdisjoint(columns):
                fixed += _as_term(subject, columns, factors, suspects)
        # A random intercept blends the slope within groups with that between them.
        ways = [*fixed, *random] if confounded or count < FEWEST_RANDOM else [*random, *fixed]
        yield from (way._replace(preferred=way is ways[0] or (confounded and way in fixed)) for way in ways)
    if len(columns) == 1 and not confounded:
        yield from other_errors(subject, "cluster", by=columns[0])


def _as_factors(subject: Subject, columns: Sequence[str]) -> tuple[int, list[str]]:
    """The number of groups in the examined rows, and each column as a formula would take it for a factor."""
    numeric = set[str]()

    def step_for(chunk: Chunk) -> Callable[[Rows], set[Any]]:
        own = {name: chunk.columns[name] for name in columns}
        numeric.update(name for name, one in own.items() if isinstance(one, Numbers) or one.kind != "text")
        keys = set(Grouping.of(own).keys.iter_rows())
        return lambda _: keys

    groups = subject.cases.subset.fold_with(dict.fromkeys(columns, "labels"), step_for, or_)
    return len(groups), [f"factor({spelled(name)})" if name in numeric else spelled(name) for name in columns]


def _as_term(
    subject: Subject, columns: Sequence[str], factors: Sequence[str], slopes: Sequence[str]
) -> Iterator[Candidate]:
    label, name = ":".join(factors), ":".join(columns)
    renamed = {spelled(columns[0]): label} if len(columns) == 1 else {}  # numbered groups may be there as a slope
    present = {renamed.get(term_label(term), term_label(term)) for term in subject.formula.terms}
    added = [term for term in [label, *(f"{slope}:{label}" for slope in slopes)] if term not in present]
    words = f"{name} as a term" + (f", with its own slopes of {listing(slopes)}" if slopes else "")
    yield Candidate(words, subject.rewritten(renamed=renamed, added=added))


def _as_random(subject: Subject, grouping: str, slopes: Sequence[str]) -> Iterator[Candidate]:
    if slopes and any(term_label(term.groups) == grouping for term in subject.formula.random):
        for slope in slopes:
            yield from random_slope(subject, grouping, slope)
        return
    if slopes:
        words = f"an intercept and a slope of {listing(slopes)} for each {grouping}"
        yield from _mixed(subject, words, f"({' + '.join(slopes)} | {grouping})")
    yield from _mixed(subject, f"an intercept for each {grouping}", f"(1 | {grouping})")


def _mixed(subject: Subject, words: str, term: str) -> Iterator[Candidate]:
    family, recipe = subject.fit.family, subject.rewritten(added=(term,))
    if subject.formula.random or subject.formula.additive:
        yield Candidate(f"a random {words.removeprefix('an ')}", recipe)
        return
    options = {}
    if family.quasi:
        options["family"] = family.distribution if family.of_trials else "negative_binomial"
    kind = "lmer" if family.normal else "glmer"
    yield from subject.as_kind(f"a mixed model, with {words}", kind, recipe.formula, **options)


def random_slope(subject: Subject, grouping: str, variable: str) -> Iterator[Candidate]:
    from fitline.analysis.check.mixed.slopes import with_slope

    assert isinstance(subject.fit, Mixed)
    yield Candidate(f"a random slope of {variable} by {grouping}", with_slope(subject.fit, grouping, variable))


def in_time(subject: Subject, order: str, groups: Sequence[str], serial: bool) -> Iterator[Candidate]:
    """`serial` says that the correlation in time is what was found."""
    fit, series = subject.fit, groups[-1] if groups else None
    named = order != GIVEN["order"] and series != GIVEN["groups"]
    plain = fit.family.normal and not (subject.formula.random or subject.formula.additive)
    if named and plain and isinstance(fit, LinearPredictor) and not fit.source.streamed:
        words = "errors that follow each other (AR(1))" + (f" within each {series}" if series else "")
        for found in subject.as_kind(words, "gls", ar1=order, groups=series):
            yield found._replace(preferred=serial)
    if not groups:
        yield from other_errors(subject, "HAC", order=order)
