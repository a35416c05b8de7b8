"""A report's table, with each column marked by its job, so that a narrow screen can put the answer first."""

from collections.abc import Sequence

from markupsafe import Markup

from fitline.render.table import Table, visible

HEADINGS = {
    **{
        name: name.capitalize()
        for name in "term estimate statistic method contrast row observed fitted leverage weight".split()
    },
    "place": "In the file",
    "std_error": "Std. error",
    "p_value": "p",
    "conf_low": "CI from",
    "conf_high": "CI to",
    "std_resid": "Std. residual",
    "cooks_distance": "Cook's distance",
    "response": "On the data's scale",
    "ratio": "Ratio",
    "ratio_low": "From",
    "ratio_high": "To",
    "response_low": "From",
    "response_high": "To",
}
ANSWER = ("estimate", "conf_low", "conf_high", "p_value")
SHORT_LABEL = 12  # in letters; one such as *** or (Intercept) is not folded to make room for a long one
MOST_ABREAST = 4  # numbers on the narrowest phone


def table_html(table: Table) -> Markup:
    titles, jobs = [visible(HEADINGS.get(name, name)) for name in table.header], _jobs(table)
    head = Markup().join(Markup('<th class="{}">{}</th>').format(*cell) for cell in zip(jobs, titles, strict=True))
    rows = Markup("\n").join(
        Markup("<tr>{}</tr>").format(Markup().join(map(_cell, jobs, titles, row, strict=True)))
        for row in zip(*table.columns, strict=True)
    )
    look = "table stacks" if table.align.count(">") > 2 else "table"
    return Markup('<div class="{}"><table><thead><tr>{}</tr></thead><tbody>\n{}\n</tbody></table></div>').format(
        look, head, rows
    )


def _cell(job: str, title: str, text: str) -> Markup:
    named = Markup(' data-title="{}"').format(title) if job == "detail" else ""
    text = visible(text).strip()
    look = "label short" if job == "label" and len(text) <= SHORT_LABEL else job
    return Markup('<td class="{}"{}>{}</td>').format(look, named, text)


def _jobs(table: Table) -> list[str]:
    """Each column is a label, a part of the answer or a detail."""
    names = table.header
    if "estimate" in names:  # what comes before it names the row, even if it is a number
        numbers = [at for at in range(names.index("estimate"), len(names)) if table.align[at] == ">"]
        answer: Sequence[int] = [at for at in numbers if names[at] in ANSWER]
    else:
        numbers = [at for at, side in enumerate(table.align) if side == ">" and names[at] != "row"]
        ends_in_test = any(names[at].startswith(("Pr(", "p-value")) for at in numbers[-1:])
        answer = numbers[-MOST_ABREAST:] if ends_in_test else numbers[:MOST_ABREAST]
    jobs = dict.fromkeys(numbers, "detail") | dict.fromkeys(answer, "answer")
    return [jobs.get(at, "label") for at in range(len(names))]
