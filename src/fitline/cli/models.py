"""The commands that fit a model and print a table."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import click

from fitline.analysis.check.finding import Remedy
from fitline.api import groups, several
from fitline.api.answers import Check
from fitline.api.results import Result
from fitline.cli.common import data_argument, level_option, order_options, prints
from fitline.cli.looks import label_option
from fitline.cli.options import Fitter, assignments, method_of, model_options
from fitline.cli.output import table_output
from fitline.errors import FitlineWarning, ModelError, OptionError
from fitline.fit.additive.fit import Additive
from fitline.fit.audit import audit_notes
from fitline.fit.capabilities import Deviances
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.fit import Mixed
from fitline.fit.partition.fit import Partition
from fitline.render import results
from fitline.render.table import Document, Prose

formula_argument = click.argument("formula")
formulas_argument = click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)


def tabulating(work: Any) -> click.Command:
    """A command that reads DATA, fits a model and prints a table."""
    return click.command()(prints(data_argument(table_output(model_options(work)))))


class _Printout(Result):
    """A fit's summary, with whatever else was asked for. JSON needs no text, so that is made on demand."""

    def __init__(self, model: Any, level: float, further: dict[str, Result]) -> None:
        self._model, self._level, self._further = model, level, further
        self._grouped = isinstance(model, groups.Fits)
        self._inputs = list((model._found if self._grouped else model._fit).source.inputs)

    @cached_property
    def _document(self) -> Document:  # type: ignore[override]
        summary = self._model.summary(self._level) if self._grouped else self._model.summary()
        return [*summary._document, *(part for one in self._further.values() for part in ("", *one._document))]

    def _json(self) -> Any:
        model, grouped = self._model, self._grouped
        if grouped:
            notes = model._found.notes()
        else:  # tidy gives the cautions
            notes = [note for note in model._fit.notes() + audit_notes(model._fit) if note not in model._fit.cautions()]
        for note in notes:
            warnings.warn(note, FitlineWarning, stacklevel=1)
        whole = model.glance().to_dicts()
        if not grouped and isinstance(model._fit, Partition):
            found = {"leaves": model.tidy().to_dicts(), "importance": model.importance()._json(), "model": whole[0]}
        else:
            found = {"coefficients": model.tidy(self._level).to_dicts(), "model": whole if grouped else whole[0]}
            if not grouped and isinstance(model._fit, Additive):
                found["smooths"] = model.smooths()._json()
        return found | {
            name: self._further[name]._json() for name in self._further.keys() & {"audit", "profile", "pruning"}
        }


@tabulating
@formula_argument
@level_option
@click.option("--by", multiple=True, metavar="COLUMN", help="Fit each group by itself. Repeat it for several keys.")
@click.option("--profile", is_flag=True, help="Also give intervals from the profile likelihood.")
@click.option("--audit", is_flag=True, help="Also list what was read and what was left out.")
@click.option("--explain", is_flag=True, help="Also work through the calculation.")
@click.option("--pruning", is_flag=True, help="For tree: also give the error of each size of tree.")
@click.option("--save", metavar="FILE", help="Save the model as JSON, for predict --model.")
def fit(
    data: Any,
    formula: str,
    fitter: Fitter,
    level: float,
    by: Sequence[str],
    profile: bool,
    audit: bool,
    explain: bool,
    pruning: bool,
    save: str | None,
) -> Result:
    """Fit FORMULA and print R's summary."""
    if by:
        if profile or audit or explain or pruning or save or fitter.given.keys() - {"weights", "subset", "scheduler"}:
            raise OptionError(
                "--by fits by least squares, and of the other options takes only --weights, --subset and --scheduler."
            )
        fits = groups.lm_by(
            formula,
            fitter.source(data, formula),
            list(by),
            fitter.given.get("weights"),
            subset=fitter.given.get("subset"),
        )
        return _Printout(fits, level, {})
    model, further = fitter(data, formula), {}
    if profile:
        columns = model.confint(level, method="profile").to_dict()
        limits = [f"{100 * level:g}% profile likelihood intervals:", *results.frame(columns)]
        further["profile"] = Result(limits, columns, model._fit.source)
    elif click.get_current_context().get_parameter_source("level") != click.core.ParameterSource.DEFAULT:
        limits = [f"{100 * level:g}% confidence intervals:", *results.frame(model.confint(level).to_dict())]
        further["limits"] = Result(limits, {}, model._fit.source)
    if model._fit.family.ratio_name:
        further["ratios"] = model.ratios(level)
    asked = {"explain": explain, "pruning": pruning, "audit": audit}
    further |= {name: method_of(model, name)() for name, wanted in asked.items() if wanted}
    if save:
        model.save(save)
    return _Printout(model, level, further)


class _Mended(Result):
    """The model that a check ended in: its summary, or as a page its whole report."""

    def __init__(self, checked: Check[Any], order: str | None, groups: str | None) -> None:
        self._checked, self._order, self._groups = checked, order, groups
        self._inputs = checked._inputs

    @cached_property
    def _remedy(self) -> Remedy:
        from fitline.render import findings

        if mended := self._checked.mended:
            return mended
        end = findings.ending(self._checked._found)
        reason = " ".join(end.paragraphs[0]).strip() if end else findings.overall(self._checked._found)
        raise ModelError(f"There is no mended model to show. {reason}\nLeave out --mend to see every finding.")

    @property
    def _provenance(self) -> str:
        from fitline.render.findings import provenance

        return provenance(self._checked._found)

    @cached_property
    def _document(self) -> Document:  # type: ignore[override]
        return [self._remedy.code, Prose(self._provenance), "", *self._remedy.fit.summary()._document]

    def _file(self, format: str) -> bytes:
        if format != "html":
            return super()._file(format)
        from fitline.analysis.report.contents import report_contents
        from fitline.render.pages.report import report

        return report(report_contents(self._remedy.fit._fit, 0.95, self._order, self._groups), self._provenance)

    def _json(self) -> Any:
        def described(remedy: Remedy | None) -> dict[str, Any] | None:
            if remedy is None:
                return None
            words = {"description": remedy.description, "code": remedy.code}
            verdicts = {"cleared": list(remedy.cleared), "remaining": list(remedy.remaining)}
            return {**words, **verdicts, **_Printout(remedy.fit, 0.95, {})._json()}

        checked = self._checked
        if checked.concerns and checked.mended:
            warnings.warn(self._provenance, FitlineWarning, stacklevel=1)
        return {"findings": checked._json(), "mended": described(checked.mended), "nearest": described(checked.nearest)}


def _each(fitter: Fitter, data: Any, formulas: Sequence[str]) -> list[Any]:
    return [fitter(data, formula) for formula in formulas]


@tabulating
@formulas_argument
@click.option("--type", "kind", type=click.IntRange(1, 3), help="The type of tests: by default 1, or 3 if mixed.")
@click.option("--total", is_flag=True, help="Add a Total row.")
def anova(data: Any, formulas: Sequence[str], fitter: Fitter, kind: int | None, total: bool) -> Any:
    """Print the analysis of variance of one model, or compare several nested ones."""
    fitted_as = fitter.kind(formulas[0])
    if len(formulas) == 1 and issubclass(fitted_as, Mixed):
        if total:
            raise OptionError("A mixed model has no total sum of squares, so it takes no --total.")
        return fitter(data, formulas[0]).anova(3 if kind is None else kind)
    if len(formulas) == 1 and issubclass(fitted_as, Additive):
        if total or kind not in (None, 2):
            raise OptionError("An additive model has tests of type 2 only, and no --total.")
        return fitter(data, formulas[0]).anova()
    if len(formulas) == 1 and issubclass(fitted_as, Deviances) and kind and not total:
        return fitter(data, formulas[0]).anova(kind)
    if kind in (None, 1) and not total:
        return several.anova(*_each(fitter, data, formulas))
    if len(formulas) > 1 or not issubclass(fitted_as, LeastSquares):
        raise OptionError(
            "--type applies to the table of one model, not to a comparison, and --total to least squares."
        )
    return fitter(data, formulas[0]).anova(kind or 1, total)


@tabulating
@formulas_argument
@click.option("--digits", default=3, show_default=True, help="Significant digits.")
@click.option("--level", type=float, help="Show intervals at this level, in place of standard errors.")
@label_option
def table(data: Any, formulas: Sequence[str], fitter: Fitter, digits: int, level: float | None, labels: Any) -> Result:
    """Put models side by side, for a paper."""
    return several.table(*_each(fitter, data, formulas), digits=digits, level=level, labels=labels)


@tabulating
@formulas_argument
@click.option("--name", "names", multiple=True, help="What to call a model. Give one for each FORMULA.")
def compare(data: Any, formulas: Sequence[str], fitter: Fitter, names: Sequence[str]) -> Result:
    """Compare models by AICc, and those of least squares also by R-squared and leave-one-out error."""
    return several.compare(*_each(fitter, data, formulas), names=names or None)


@tabulating
@formula_argument
@order_options
@click.option("--strict", is_flag=True, help="Exit with 1 if there is a concern.")
@click.option("--mend", is_flag=True, help="Show the simplest model that passes. With -o FILE.html, write its report.")
def check(
    data: Any, formula: str, fitter: Fitter, order: str | None, groups: str | None, strict: bool, mend: bool
) -> Any:
    """Check the assumptions, try the remedies, and seek a model that passes."""
    found = fitter(data, formula).check(order, groups)
    click.get_current_context().meta["status"] = int(strict and bool(found.concerns))
    return _Mended(found, order, groups) if mend else found


@tabulating
@formula_argument
@click.argument("term", required=False)
@level_option
def sensitivity(data: Any, formula: str, term: str | None, fitter: Fitter, level: float) -> Any:
    """Say whether sign and significance hold under other methods."""
    return method_of(fitter(data, formula), "sensitivity")(term, level)


@tabulating
@formula_argument
@click.argument("measured", metavar="Y...", type=float, nargs=-1, required=True)
@click.option("--replicates", default=1, help="How many readings each Y is the mean of.")
@click.option(
    "--interval",
    type=click.Choice(["prediction", "confidence"]),
    default="prediction",
    help="Whether Y is a reading or a true mean.",
)
@click.option("--weight", type=float, help="For a weighted curve: the weight of each reading.")
@click.option("--at", multiple=True, metavar="NAME=LEVEL", help="With a curve for each level: read only this one.")
@level_option
def calibrate(
    data: Any,
    formula: str,
    measured: Sequence[float],
    fitter: Fitter,
    replicates: int,
    weight: float | None,
    interval: str,
    at: Any,
    level: float,
) -> Any:
    """Read x from each measured Y on a standard curve. Put -- before a negative Y."""
    read = method_of(fitter(data, formula), "calibrate")
    return read(measured, level, interval=interval, replicates=replicates, weight=weight, at=assignments(at, "--at"))
