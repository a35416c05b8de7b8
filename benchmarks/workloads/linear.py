"""What a linear fit answers. statsmodels gets ready arrays wherever it can take them, which is its fastest way."""

from itertools import combinations

import numpy as np
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from statsmodels.formula.api import ols
from statsmodels.stats import diagnostic
from statsmodels.stats.outliers_influence import variance_inflation_factor

import fitline as fl
from workloads.common import FORMULA, XS, Peer, Workload, as_given, column


def beside_statsmodels(name, ours, theirs, numbers, tolerance=1e-6):
    return Workload(name, ours, Peer("statsmodels", theirs, numbers, tolerance))


def tidied(name):
    return lambda ours, theirs: (ours.tidy()[name], theirs)


def of_one_fit(frame):
    y, k, plain = frame["y"].to_numpy(), frame["k"].to_numpy(), frame.select(XS).to_numpy(order="c")
    x, pandas = sm.add_constant(plain), frame.select("y", *XS).to_pandas()

    def ours():
        return fl.lm(FORMULA, frame)

    def theirs(**options):
        return sm.OLS(y, x).fit(**options)

    def printed(fit):
        return fit, str(fit.summary())

    def influence():
        found = theirs().get_influence()
        return found.hat_matrix_diag, found.resid_studentized_internal, found.cooks_distance[0]

    def studentized(ours, theirs):
        internal, df = theirs[1], len(y) - 4
        return ours["student_resid"], internal * np.sqrt((df - 1) / (df - internal**2))

    def tests():
        fit = theirs()
        others = diagnostic.linear_reset(fit), stats.shapiro(fit.resid[:5000])
        return diagnostic.het_breuschpagan(fit.resid, x)[0], sm.stats.durbin_watson(fit.resid), others

    def two_tests(ours, theirs):
        found = dict(ours.select("test", "statistic").iter_rows())
        return (found["breusch_pagan"], found["durbin_watson"]), theirs[:2]

    def type_two():
        return sm.stats.anova_lm(ols(FORMULA, pandas).fit(), typ=2)["F"][:3]

    def three_statistics(ours, theirs):
        return ours.tidy()["statistic"][:3], theirs

    def every_subset():
        subsets = [[0, *chosen] for size in range(4) for chosen in combinations((1, 2, 3), size)]
        return [sm.OLS(y, x[:, chosen]).fit().llf for chosen in subsets]

    cases = {
        "summary": (
            lambda: printed(ours()),
            lambda: printed(theirs()),
            lambda ours, theirs: (list(ours[0].std_errors.values()), theirs[0].bse),
        ),
        "glance": (
            lambda: ours().glance(),
            lambda: ((fit := theirs()).rsquared_adj, fit.f_pvalue, fit.aic),
            lambda ours, theirs: (ours["adj_r_squared"], theirs[0]),
        ),
        "confint and vcov": (
            lambda: ((fit := ours()).confint(), fit.vcov()),
            lambda: ((fit := theirs()).conf_int(), fit.cov_params()),
            lambda ours, theirs: (ours[1].to_numpy(), theirs[1]),
        ),
        "anova": (lambda: ours().anova(2), type_two, three_statistics),
        "drop1": (lambda: ours().drop1(), type_two, three_statistics),
        "anova of two": (
            lambda: fl.anova(fl.lm("y ~ a", frame), ours()),
            lambda: theirs().compare_f_test(sm.OLS(y, x[:, :2]).fit())[0],
            lambda ours, theirs: (ours.tidy()["statistic"][1], theirs),
        ),
        "select": (
            lambda: ours().select(),
            every_subset,
            lambda ours, theirs: (ours.tidy()["log_lik"].sort(), sorted(theirs)),
        ),
        "test": (lambda: ours().test("a = 1"), lambda: theirs().t_test(([0, 1, 0, 0], 1)).tvalue, tidied("statistic")),
        "predict": (
            lambda: ours().predict(frame, "prediction"),
            lambda: theirs().get_prediction(x).conf_int(obs=True),
            column(["lower", "upper"]),
        ),
        "fitted": (lambda: ours().fitted(), lambda: theirs().fittedvalues, as_given),
        "residuals": (lambda: ours().residuals(), lambda: theirs().resid, as_given),
        "augment": (lambda: ours().augment(), influence, lambda ours, theirs: (ours[".cooksd"], theirs[2])),
        "influence": (lambda: ours().influence(), influence, studentized),
        "vif": (lambda: ours().vif(), lambda: [variance_inflation_factor(x, at) for at in (1, 2, 3)], column("vif")),
        "assumption_tests": (lambda: ours().assumption_tests(), tests, two_tests),
    }
    yield from (beside_statsmodels(name, *case) for name, case in cases.items())
    errors = {
        "HC3": ({}, {"cov_type": "HC3"}),
        "HAC": ({"lags": 4}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 4, "use_correction": True}}),
        "CR1": ({"by": "k"}, {"cov_type": "cluster", "cov_kwds": {"groups": k}}),
    }
    for kind, (own, their) in errors.items():
        yield beside_statsmodels(
            f"{kind} errors",
            lambda kind=kind, own=own: ours().with_errors(kind, **own).tidy(),
            lambda their=their: ((fit := theirs(**their)).bse, fit.pvalues),
            lambda ours, theirs: (ours["std_error"], theirs[0]),
        )

    def held_out():
        predicted = np.empty_like(y)
        for fold in range(5):
            out = k % 5 == fold
            predicted[out] = LinearRegression().fit(plain[~out], y[~out]).predict(plain[out])
        return root_mean_squared_error(y, predicted)

    def scored():
        return root_mean_squared_error(y, LinearRegression().fit(plain, y).predict(plain))

    folded = frame.with_columns(fold=frame["k"] % 5)
    yield Workload(
        "cross_validate",
        lambda: fl.lm(FORMULA, folded).cross_validate(5, "fold"),
        Peer("scikit-learn", held_out, tidied("rmse")),
    )
    yield Workload("score", lambda: ours().score(frame), Peer("scikit-learn", scored, tidied("rmse")))
    without_peer = {
        "CR2 errors": lambda: ours().with_errors("cluster", by="k").tidy(),
        "bootstrap errors": lambda: ours().with_errors("bootstrap").tidy(),
        "boxcox": lambda: ours().boxcox(),
        "sensitivity": lambda: ours().sensitivity(),
        "compare": lambda: fl.compare(ours(), fl.lm("log(y) ~ a + b + c", frame)),
        "test of a ratio": lambda: ours().test("a / b"),
        "calibrate": lambda: fl.lm("y ~ a", frame).calibrate(33),
        "audit": lambda: ours().audit(),
        "check": lambda: ours().check(),
        "check and mended, skewed data": lambda: fl.lm("skewed ~ a", frame).check().mended,
    }
    yield from (Workload(*case) for case in without_peer.items())


def of_factors_and_splines(frame):
    pandas = frame.select("treated", "wavy", "a", "g").to_pandas()
    sites = [part["treated"].to_numpy() for part in frame.select("treated", "g").sort("g").partition_by("g")]

    def means(formula="treated ~ g"):
        return fl.lm(formula, frame).means("g")

    yield beside_statsmodels(
        "means and pairs",
        lambda: means("treated ~ a + g").pairs(),
        lambda: ols("treated ~ a + g", pandas).fit().t_test_pairwise("g").result_frame["t"],
        lambda ours, theirs: (ours.tidy()["statistic"].abs().sort(), np.sort(theirs.abs())),
    )

    def dunnett():
        found = stats.dunnett(*sites[1:], control=sites[0], rng=0)
        return found.statistic, found.confidence_interval()

    peer = Peer("SciPy", dunnett, lambda ours, theirs: (ours.tidy()["statistic"], theirs[0]))
    yield Workload("Dunnett's test", lambda: means().pairs(control="site0"), peer)
    yield Workload("letters", lambda: means().letters())
    yield Workload("slopes", lambda: fl.lm("y ~ a * g", frame).slopes("a", by="g"))
    for ours, theirs in {"bs(a, df=6)": "bs(a, df=6)", "ns(a, knots=c(3, 6))": "cr(a, knots=(3, 6)) - 1"}.items():
        yield beside_statsmodels(
            f"lm with {ours[:2]}",
            lambda ours=ours: fl.lm(f"wavy ~ {ours}", frame).glance(),
            lambda theirs=theirs: ols(f"wavy ~ {theirs}", pandas).fit().llf,
            column("log_lik"),
        )


def correlations(frame):
    a, y, plain = frame["a"].to_numpy(), frame["y"].to_numpy(), frame.select(XS).to_numpy(order="c")
    peer = Peer("NumPy", lambda: np.corrcoef(plain.T), lambda ours, theirs: (ours.to_numpy(), theirs))
    yield Workload("cor", lambda: fl.cor(frame, columns=XS), peer)
    for method, test in {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}.items():
        peer = Peer("SciPy", lambda test=test: test(a, y).statistic, tidied("estimate"))
        yield Workload(f"cor_test, {method}", lambda method=method: fl.cor_test("a", "y", frame, method), peer)


def workloads(frame, _folder):
    yield from of_one_fit(frame)
    yield from of_factors_and_splines(frame)
    yield from correlations(frame)
