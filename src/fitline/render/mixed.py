"""The layout of a mixed model's results, which is lmerTest's wherever that has one."""

import numpy as np

from fitline.analysis.mixed.anova import TermTests
from fitline.data.numerals import degrees, format_numbers
from fitline.fit.additive.fit import Additive
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.variances import components
from fitline.inference.goodness import criteria
from fitline.render.results import ANOVA_DIGITS, SUMMARY_DIGITS, f_values, tested
from fitline.render.table import Document, Prose, Table, notes


def random_part(fit: Mixed) -> Document:
    """What a summary shows before the coefficients."""
    levels = "; ".join(f"{group.factor.name}, {len(group.keys)}" for group in fit.groups)
    counts = Prose(f"Number of obs: {fit.tally.used}, groups: {levels}")
    criterion = [] if isinstance(fit, Additive) else [*_criterion(fit), ""]
    return [*criterion, "Random effects:", variances_table(fit), counts, ""]


def _criterion(fit: Mixed) -> Document:
    if fit.restricted:
        return [f"REML criterion at convergence: {-2 * fit.log_lik:.1f}"]
    found = criteria(fit.log_lik, fit.parameter_count, fit.tally.used)
    cells = [f"{value:.1f}" for value in (found["aic"], found["bic"], fit.log_lik, -2 * fit.log_lik)]
    cells.append(str(fit.tally.used - fit.parameter_count))
    title = "Fit by maximum likelihood"
    if not fit.family.normal:
        title += f" (Laplace approximation). Family: {fit.family.name} ({fit.family.link.name})"
    return [Prose(title), Table(["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"], [[cell] for cell in cells], ">>>>>")]


def variances_table(fit: Mixed, limits: dict[str, np.ndarray] | None = None) -> Table:
    """`limits` are further columns, under their titles."""
    rows = list(components(fit))
    groups = ["" if at and row.group == rows[at - 1].group else row.group for at, row in enumerate(rows)]
    std_dev = np.array([row.std_dev for row in rows])
    numbers = {"Variance": std_dev**2, "Std.Dev.": std_dev, **(limits or {})}
    header = ["Groups", "Name", *numbers]
    columns = [groups, [row.term or "" for row in rows]]
    columns += [format_numbers(values, SUMMARY_DIGITS) for values in numbers.values()]
    cells = [["NA" if np.isnan(value) else f"{value:z.2f}" for value in row.correlations.values()] for row in rows]
    for at in range(max(map(len, cells))):
        header.append("" if at else "Corr")
        columns.append([own[at] if at < len(own) else "" for own in cells])
    return Table(header, columns, "<<".ljust(len(header), ">"))


def anova(table: TermTests) -> Document:
    found, kind = table.columns(), f"Type {'I' * table.type}"
    if table.fit.family.normal:
        title, header = f"{kind} Analysis of Variance Table with Satterthwaite's method", ["F value", "Pr(>F)"]
    else:
        title, header = f"{kind} Wald tests", ["Chisq", "p-value"]
    columns = [list(map(str, found["df"])), [degrees(df, "") for df in found["df_residual"]]]
    body = tested(
        rows=found["term"],
        header=["Df", "Den Df", *header],
        columns=[*columns, f_values(found["statistic"])],
        p=found["p_value"],
        digits=ANOVA_DIGITS - 1,
        missing="",
    )
    return [title, "", f"Response: {table.fit.spec.formula.response.text}", *body, *notes(table.notes)]
