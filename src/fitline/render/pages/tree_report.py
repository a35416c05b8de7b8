"""A tree's report as one page."""

from dataclasses import replace

from markupsafe import Markup

from fitline.analysis.plots import trees as plots
from fitline.analysis.report import tree_words
from fitline.fit.audit import audit
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.partition.fit import Partition
from fitline.render import data, reproduce, trees
from fitline.render.methods import methods
from fitline.render.pages import page
from fitline.render.pages.labelled import of_terms
from fitline.render.pages.parts import WIDE_INCHES, drawing, html_of, pictures_of
from fitline.render.svg import as_svg
from fitline.render.tree_drawing import MOST_LEAVES, tree_figure


def tree_report(fit: Partition, labels: Labelling = UNLABELLED) -> bytes:
    return page(
        "tree_report.html",
        fit=fit,
        heading=labels.term(fit.formula),
        sentences=tree_words.finding(fit, labels),
        trust=tree_words.trust(fit),
        in_doubt=tree_words.in_doubt(fit),
        drawing=_drawn(fit, labels) if fit.root.fork and len(fit.root.leaves()) <= MOST_LEAVES else None,
        rules=html_of([trees.leaves_table(fit, labels)]),
        importance=html_of(
            of_terms([replace(trees.importance_table(fit), header=["Predictor", "Share", "Splits"])], labels)
        ),
        stand_ins=trees.STAND_INS,
        pruning=pictures_of(plots.pruning(fit).panels, WIDE_INCHES) if len(fit.pruning.leaves) > 1 else [],
        audit=html_of(data.audit(audit(fit), fit.source)),
        methods=methods(fit, level=0.95, labels=labels),
        python=reproduce.python_lines(fit),
        r=reproduce.r_lines(fit),
    )


def _drawn(fit: Partition, labels: Labelling) -> dict[str, object]:
    with drawing():
        made = tree_figure(fit, labels=labels)
        return {"svg": Markup(as_svg(made)), "inches": made.get_figwidth()}
