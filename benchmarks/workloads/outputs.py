"""Figures, tables, pages and saved models."""

import numpy as np
from matplotlib.figure import Figure

import fitline as fl
from workloads.common import FORMULA, XS, Peer, Workload


def workloads(frame, folder):
    a, y, page = frame["a"].to_numpy(), frame["y"].to_numpy(), folder / "page.html"

    def fit(formula=FORMULA):
        return fl.lm(formula, frame)

    def plot():
        (line := fit("y ~ a")).plot().savefig(folder / "own.png", dpi=100)
        return line.coef

    def scatter():
        (ax := Figure().add_subplot()).plot(a, y, ".")
        ax.plot([1, 9], np.polyval(line := np.polyfit(a, y, 1), [1, 9]))
        ax.figure.savefig(folder / "peer.png", dpi=100)
        return line

    def words():
        table = fl.table(model := fit())
        return table.to_latex(), table.to_html(), table.to_markdown(), model.equation(), model.explain()

    def saved():
        fit().save(path := folder / "model.json")
        return fl.load(path)

    peer = Peer("a bare matplotlib scatter", scatter, lambda ours, theirs: (list(ours.values()), theirs[::-1]))
    yield Workload("plot", plot, peer)
    figures = {
        "plot_diagnostics": lambda: fit().plot_diagnostics(),
        "plot_coefficients": lambda: fit().plot_coefficients(),
        "plot_pairs": lambda: fl.plot_pairs(frame, XS),
        "plot of means": lambda: fit("treated ~ g").means("g").plot(),
        "plot of a validation": lambda: fit().cross_validate().plot(),
        "gam: plot": lambda: fl.gam("wavy ~ s(a) + s(b)", frame).plot(),
        "lmer: plot": lambda: fl.lmer("grouped ~ a + (1 | k)", frame).plot(),
    }
    for name, figure in figures.items():
        yield Workload(name, lambda figure=figure: figure().image("png", 100))
    others = {
        "table, equation and explain": words,
        "save and load": saved,
        "dataset": lambda: fl.dataset("penguins"),
        "explore": lambda: fit("y ~ a").explore(page),
        "report": lambda: fit().report(page),
        "lmer: report": lambda: fl.lmer("grouped ~ a + b + c + (a | k)", frame).report(page),
        "gam: report": lambda: fl.gam("wavy ~ s(a) + s(b)", frame).report(page),
    }
    yield from (Workload(*case) for case in others.items())
