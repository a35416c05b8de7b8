"""Every function, interface and shape beside its fastest Python peer: python benchmarks/interfaces.py [WORD...]

Prints a Markdown table, worst ratio first. Both sides start from the same input, and both include the fit.
The variable ROWS can list other sizes.
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds as pds
import pyarrow as pa
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import optimize, stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from statsmodels.formula.api import ols
from statsmodels.stats import diagnostic
from statsmodels.stats.outliers_influence import variance_inflation_factor
from timing import interleaved, machine

import fitline as fl

SIZES = [int(rows) for rows in os.environ.get("ROWS", "100 10_000 1_000_000").split()]
FORMULA, XS = "y ~ a + b + c", ["a", "b", "c"]
A, B, C, Y = map(pl.col, "abcy")


def simulate(rows):
    rng = np.random.default_rng(5)
    a, b, c = rng.uniform(1, 9, (3, rows))
    y = 30 + a - b + c / 2 + rng.normal(size=rows)
    labels = pl.Series([f"site{k}" for k in range(6)]).gather(rng.permutation(rows) % 6)
    others = {"w": rng.uniform(1, 3, rows), "g": labels, "k": rng.permutation(rows) % max(rows // 50, 5)}
    others |= {"t": np.arange(rows), "dead": (y + 4 * rng.logistic(size=rows) > 32).astype(float)}
    return pl.DataFrame({"y": y, "a": a, "b": b, "c": c, **others})


def report(frame, columns=XS, **options):
    return frame.select(pds.lin_reg_report(*columns, target="y", add_bias=True, **options)).unnest(pl.all())


def interfaces(frame, folder):
    """The peer is polars-ds, after polars has read or converted the columns that it needs."""
    used = ["y", *XS]
    frame.write_csv(csv := folder / "data.csv")
    frame.write_parquet(parquet := folder / "data.parquet")
    pandas, arrays = frame.to_pandas(), {name: frame[name].to_numpy() for name in used}
    arrow = pa.Table.from_batches(frame.to_arrow().to_batches(max(len(frame) // 40, 10)))
    inputs = {
        "polars": (frame, lambda: frame),
        "pandas": (pandas, lambda: pl.DataFrame({name: pandas[name].to_numpy() for name in used})),
        "dict": (arrays, lambda: pl.DataFrame(arrays)),
        "chunked Arrow": (arrow, lambda: pl.from_arrow(arrow.select(used))),
        "CSV": (csv, lambda: pl.read_csv(csv, columns=used)),
        "Parquet": (parquet, lambda: pl.read_parquet(parquet, columns=used)),
    }
    frame.select(used).write_excel(workbook := folder / "data.xlsx")
    inputs["xlsx"] = workbook, lambda: pl.read_excel(workbook)
    for name, (data, read) in inputs.items():
        yield (
            f"lm from {name}",
            "polars-ds",
            lambda data=data: fl.lm(FORMULA, data).tidy(),
            lambda read=read: report(read()),
        )
    yield "read, CSV", "polars", lambda: fl.read(csv), lambda: pl.read_csv(csv)
    yield "describe", "polars", lambda: fl.describe(frame), frame.describe


def shapes(frame, _):
    gaps = frame.with_columns(pl.when(pl.col("t") % 10 != at).then(name) for at, name in enumerate(XS))
    whole, single = frame.with_columns((pl.col(XS) * 100).cast(int)), frame.cast({pl.Float64: pl.Float32})
    near = frame.with_columns(c=A + B + 1e-4 * C)

    def dummies():
        wide = frame.select("y", "a", "g").to_dummies("g", drop_first=True)
        return report(wide, wide.columns[1:])

    def weighted():  # polars-ds's own weights fail under polars 2
        scaled = frame.select(pl.col("y", *XS) * pl.col("w").sqrt(), one=pl.col("w").sqrt())
        return scaled.select(pds.lin_reg_report("one", *XS, target="y")).unnest(pl.all())

    cases = {
        "missing values": (FORMULA, gaps, None, lambda: report(gaps, null_policy="skip")),
        "weights": (FORMULA, frame, "w", weighted),
        "a text factor": ("y ~ a + g", frame, None, dummies),
        "interactions": (
            "y ~ (a + b + c)^2",
            frame,
            None,
            lambda: report(frame.with_columns(d=A * B, e=A * C, f=B * C), "abcdef"),
        ),
        "poly": ("y ~ poly(a, 3)", frame, None, lambda: report(frame.with_columns(b=A * A, c=A * A * A))),
        "integers": (FORMULA, whole, None, lambda: report(whole)),
        "float32": (FORMULA, single, None, lambda: report(single)),
        "ill-conditioning": (FORMULA, near, None, lambda: report(near)),
    }
    for name, (formula, data, weights, peer) in cases.items():
        yield f"lm with {name}", "polars-ds", lambda given=(formula, data, weights): fl.lm(*given).tidy(), peer


def functions(frame, folder):
    """statsmodels gets ready arrays wherever it can take them, which is its fastest way."""
    y, a, k, dead = (frame[name].to_numpy() for name in ("y", "a", "k", "dead"))
    plain, pandas = frame.select(XS).to_numpy(order="c"), frame.to_pandas()
    x = sm.add_constant(plain)

    def ours():
        return fl.lm(FORMULA, frame)

    def theirs(**options):
        return sm.OLS(y, x).fit(**options)

    def influence():
        found = theirs().get_influence()
        return found.hat_matrix_diag, found.resid_studentized_internal, found.cooks_distance

    def tests():
        fit = theirs()
        normal = stats.shapiro(fit.resid[:5000])
        return (
            diagnostic.linear_reset(fit),
            diagnostic.het_breuschpagan(fit.resid, x),
            normal,
            sm.stats.durbin_watson(fit.resid),
        )

    def scatter():
        (ax := Figure().add_subplot()).plot(a, y, ".")
        ax.plot([1, 9], np.polyval(np.polyfit(a, y, 1), [1, 9]))
        ax.figure.savefig(folder / "peer.png", dpi=100)

    def curve():
        return optimize.curve_fit(lambda a, top, half: top * a / (half + a), a, y, (30, 0.1))

    def components():
        return LinearRegression().fit(PCA(2).fit_transform(plain / plain.std(axis=0)), y)

    def by_group():
        return frame.group_by("k").agg(pds.lin_reg_report(*XS, target="y", add_bias=True))

    def logistic():
        return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(plain, dead)

    def factor():
        return ols("y ~ a * g", pandas).fit()

    same = {
        "summary": (lambda: str(ours().summary()), lambda: str(theirs().summary())),
        "glance": (lambda: ours().glance(), lambda: ((fit := theirs()).rsquared_adj, fit.f_pvalue, fit.aic)),
        "anova": (lambda: ours().anova(2), lambda: sm.stats.anova_lm(ols(FORMULA, pandas).fit(), typ=2)),
        "test": (lambda: ours().test("a = 1"), lambda: theirs().t_test(([0, 1, 0, 0], 1))),
        "predict": (lambda: ours().predict(frame, "prediction"), lambda: theirs().get_prediction(x).conf_int(obs=True)),
        "residuals": (lambda: ours().residuals(), lambda: theirs().resid),
        "augment": (lambda: ours().augment(), influence),
        "influence": (lambda: ours().influence(), influence),
        "vif": (lambda: ours().vif(), lambda: [variance_inflation_factor(x, at) for at in (1, 2, 3)]),
        "assumption_tests": (lambda: ours().assumption_tests(), tests),
        "HC3 errors": (lambda: ours().with_errors("HC3").tidy(), lambda: theirs(cov_type="HC3").pvalues),
        "HAC errors": (
            lambda: ours().with_errors("HAC", lags=4).tidy(),
            lambda: theirs(cov_type="HAC", cov_kwds={"maxlags": 4}).pvalues,
        ),
        "clustered errors": (
            lambda: ours().with_errors("cluster", by="k").tidy(),
            lambda: theirs(cov_type="cluster", cov_kwds={"groups": k}).pvalues,
        ),
        "means and pairs": (
            lambda: fl.lm("y ~ a * g", frame).means("g").pairs(),
            lambda: factor().t_test_pairwise("g"),
        ),
        "rlm": (lambda: fl.rlm(FORMULA, frame).tidy(), lambda: sm.RLM(y, x).fit().pvalues),
        "gls": (lambda: fl.gls(FORMULA, frame, "t").tidy(), lambda: sm.GLSAR(y, x, 1).iterative_fit(10).pvalues),
    }
    yield from ((name, "statsmodels", *pair) for name, pair in same.items())
    yield "lm_by", "polars-ds", lambda: fl.lm_by(FORMULA, frame, "k").tidy(), by_group
    yield "glm", "scikit-learn", lambda: fl.glm("dead ~ a + b + c", frame, "binomial").tidy(), logistic
    yield (
        "ridge",
        "scikit-learn",
        lambda: fl.ridge(FORMULA, frame).tidy(),
        lambda: RidgeCV(np.geomspace(1e-3, 1e6, 20)).fit(plain, y),
    )
    yield "pcr", "scikit-learn", lambda: fl.pcr(FORMULA, frame, 2).tidy(), components
    yield "nls", "SciPy", lambda: fl.nls("y ~ top * a / (half + a)", frame, {"top": 30, "half": 0.1}).tidy(), curve
    yield "boxcox", "SciPy, of y alone", lambda: ours().boxcox(), lambda: stats.boxcox(y, alpha=0.05)
    yield "cor", "NumPy", lambda: fl.cor(frame, columns=XS), lambda: np.corrcoef(plain.T)
    for method, peer in {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}.items():
        yield (
            f"cor_test, {method}",
            "SciPy",
            lambda method=method: fl.cor_test("a", "y", frame, method),
            lambda peer=peer: peer(a, y),
        )
    yield (
        "plot",
        "a bare matplotlib scatter",
        lambda: fl.lm("y ~ a", frame).plot().savefig(folder / "own.png", dpi=100),
        scatter,
    )
    without_peer = {
        "sma": lambda: fl.sma("y ~ a", frame).tidy(),
        "deming": lambda: fl.deming("y ~ a", frame).tidy(),
        "bootstrap errors": lambda: ours().with_errors("bootstrap").tidy(),
        "check": lambda: ours().check(),
        "sensitivity": lambda: ours().sensitivity(),
        "compare": lambda: fl.compare(ours(), fl.lm("log(y) ~ a + b + c", frame)),
        "anova of two": lambda: fl.anova(fl.lm("y ~ a", frame), ours()),
        "slopes": lambda: fl.lm("y ~ a * g", frame).slopes("a", by="g"),
        "calibrate": lambda: fl.lm("y ~ a", frame).calibrate(33),
        "audit": lambda: ours().audit(),
        "table, equation and explain": lambda: (fl.table(fit := ours()).to_latex(), fit.equation(), fit.explain()),
        "save and load": lambda: ours().save(folder / "model.json") or fl.load(folder / "model.json"),
        "explore": lambda: fl.lm("y ~ a", frame).explore(folder / "page.html"),
        "plot_diagnostics": lambda: ours().plot_diagnostics().image("png", 100),
        "plot_pairs": lambda: fl.plot_pairs(frame, XS).image("png", 100),
        "report": lambda: ours().report(folder / "page.html"),
    }
    yield from ((name, None, run, lambda: ols(FORMULA, pandas).fit().summary()) for name, run in without_peer.items())


def shown(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:#.2g}".rstrip(".")


def main():
    warnings.simplefilter("ignore")
    print(machine("numpy", "scipy", "polars", "pandas", "polars-ds", "statsmodels", "scikit-learn"), end="\n\n")
    found = {}
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            frame = simulate(rows)
            for group in interfaces, shapes, functions:
                if (
                    sys.argv[1:]
                    and group is interfaces
                    and not any(word in "lm from read describe" for word in sys.argv[1:])
                ):
                    continue
                for name, peer, ours, theirs in group(frame, Path(folder)):
                    if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                        times, _ = interleaved({"ours": ours, "theirs": theirs}, 3, 0.1 * (rows > 10_000))
                        found.setdefault((name, peer), []).append((times["ours"], times["theirs"] / times["ours"]))
    print(
        "| Workload | Peer | "
        + " | ".join(f"{rows:,} rows" for rows in SIZES)
        + " |\n| :-- | :-- |"
        + " --: |" * len(SIZES)
    )
    for (name, peer), cells in sorted(
        found.items(), key=lambda row: (not row[0][1], min(ratio for _, ratio in row[1]))
    ):
        texts = [f"{shown(taken)} ms, {ratio:.{1 if ratio >= 1 else 2}f}×" for taken, ratio in cells]
        print(f"| {name} | {peer or 'baseline'} | {' | '.join(texts)} |")


if __name__ == "__main__":
    main()
