"""The other kinds of model. mixed.py, additive.py and trees.py time their kinds beside the fastest peers."""

import numpy as np
import statsmodels.api as sm
from scipy import optimize
from sklearn.decomposition import PCA
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.tree import DecisionTreeRegressor

import fitline as fl
from fitline.sklearn import Regressor
from workloads.common import FORMULA, XS, Peer, Workload, as_given, column

SEARCHED = 1e-3  # the peers stop their searches earlier than we do
NEWTON = {"solver": "newton-cholesky", "tol": 1e-8}
CURVE, START = "uptake ~ top * a / (half + a)", {"top": 20, "half": 1}


def coefficients(ours, theirs):
    return ours["estimate"], np.append(theirs.intercept_, theirs.coef_)


def counts_and_shares(frame):
    plain = frame.select(XS).to_numpy(order="c")
    x = sm.add_constant(plain)

    def fit(response, family, **options):
        return fl.glm(f"{response} ~ a + b + c", frame, family, **options)

    estimators = {
        ("dead", "binomial", "logit"): LogisticRegression(C=np.inf, **NEWTON),
        ("count", "poisson", "log"): PoissonRegressor(alpha=0, **NEWTON),
        ("mass", "gamma", "log"): GammaRegressor(alpha=0, **NEWTON),
    }
    for (response, family, link), estimator in estimators.items():
        y = frame[response].to_numpy()
        yield Workload(
            f"glm, {family}",
            lambda given=(response, family), link=link: fit(*given, link=link).tidy(),
            Peer("scikit-learn", lambda estimator=estimator, y=y: estimator.fit(plain, y), coefficients, SEARCHED),
        )
    clumped, seen = frame["clumped"].to_numpy(), frame["seen"].to_numpy()

    def negative_binomial():
        return sm.NegativeBinomial(clumped, x).fit(disp=False, maxiter=200).params[:4]

    def inflated():
        return np.roll(sm.ZeroInflatedPoisson(seen, x).fit(disp=False, maxiter=200).params, -1)

    peer = Peer("statsmodels", negative_binomial, column("estimate"), SEARCHED)
    yield Workload("glm, negative binomial", lambda: fit("clumped", "negative_binomial").tidy(), peer)
    peer = Peer("statsmodels", inflated, column("estimate"), SEARCHED)
    yield Workload("glm with zeros", lambda: fit("seen", "poisson", zeros="~ 1").tidy(), peer)
    without_peer = {
        "glm with Firth's penalty": lambda: fit("dead", "binomial", firth=True).tidy(),
        "glm with zeros: anova": lambda: fit("seen", "poisson", zeros="~ 1").anova(),
        "glm: anova and ratios": lambda: ((model := fit("dead", "binomial")).anova(), model.ratios()),
        "glm: profile intervals": lambda: fit("dead", "binomial").confint(method="profile"),
        "glm: drop1": lambda: fit("dead", "binomial").drop1(),
        "glm: select": lambda: fit("dead", "binomial").select(),
        "glm: cross_validate": lambda: fit("dead", "binomial").cross_validate(),
        "glm: check and mended, clumped counts": lambda: fit("clumped", "poisson").check().mended,
    }
    yield from (Workload(*case) for case in without_peer.items())


def lines_and_curves(frame):
    y, a, uptake = (frame[name].to_numpy() for name in ("y", "a", "uptake"))
    plain = frame.select(XS).to_numpy(order="c")
    x, predictors = sm.add_constant(plain), frame.select(XS)

    def curve():
        return optimize.curve_fit(lambda a, top, half: top * a / (half + a), a, uptake, tuple(START.values()))[0]

    def ridge():
        return Ridge(alpha=10).fit(plain / plain.std(axis=0), y)

    def components():
        return LinearRegression().fit(scores := PCA(2).fit_transform(plain / plain.std(axis=0)), y).predict(scores)

    peer = Peer("SciPy", curve, column("estimate"), SEARCHED)
    yield Workload("nls", lambda: fl.nls(CURVE, frame, START).tidy(), peer)
    peer = Peer("statsmodels", lambda: sm.RLM(y, x).fit().params, column("estimate"), SEARCHED)
    yield Workload("rlm", lambda: fl.rlm(FORMULA, frame).tidy(), peer)
    # GLSAR drops the first row, and takes the correlation from moments.
    peer = Peer("statsmodels", lambda: sm.GLSAR(y, x, 1).iterative_fit(10).params, column("estimate"), 1 / len(y))
    yield Workload("gls", lambda: fl.gls(FORMULA, frame, "t").tidy(), peer)
    peer = Peer("scikit-learn", ridge, lambda ours, theirs: (ours["estimate"][1:], theirs.coef_ / plain.std(axis=0)))
    yield Workload("ridge", lambda: fl.ridge(FORMULA, frame, 10).tidy(), peer)
    yield Workload("pcr", lambda: fl.pcr(FORMULA, frame, 2).fitted(), Peer("scikit-learn", components, as_given))
    peer = Peer("scikit-learn", lambda: LinearRegression().fit(predictors, y).predict(predictors), as_given)
    yield Workload("Regressor", lambda: Regressor(FORMULA).fit(predictors, y).predict(predictors), peer)
    without_peer = {
        "nls without starts": lambda: fl.nls(CURVE, frame).tidy(),
        "nls with variance": lambda: fl.nls(CURVE, frame, START, variance="power(a)").tidy(),
        "nls: profile intervals": lambda: fl.nls(CURVE, frame, START).confint(method="profile"),
        "nls: check": lambda: fl.nls(CURVE, frame, START).check(),
        "gls with a power of variance": lambda: fl.gls("fanned ~ a", frame, variance="power(a)").tidy(),
        "gls with a variance by site": lambda: fl.gls("fanned ~ a + g", frame, variance="by(g)").anova(),
        "rlm: weighted_down": lambda: fl.rlm(FORMULA, frame).weighted_down(),
        "ridge, choosing the penalty": lambda: fl.ridge(FORMULA, frame).tidy(),
        "pcr, choosing the components": lambda: fl.pcr(FORMULA, frame).tidy(),
        "sma": lambda: fl.sma("y ~ a", frame).tidy(),
        "deming": lambda: fl.deming("y ~ a", frame).tidy(),
    }
    yield from (Workload(*case) for case in without_peer.items())


def mixed_and_additive(frame):
    def intercepts():
        return fl.lmer("grouped ~ a + b + c + (1 | k)", frame)

    def logistic():
        return fl.glmer("alive ~ a + b + (1 | k)", frame, "binomial")

    def smooths():
        return fl.gam("wavy ~ s(a) + s(b)", frame)

    cases = {
        "lmer": lambda: intercepts().tidy(),
        "lmer with slopes": lambda: fl.lmer("grouped ~ a + b + c + (a | k)", frame).tidy(),
        "lmer, crossed": lambda: fl.lmer("grouped ~ a + b + c + (1 | k) + (1 | g)", frame).tidy(),
        "lmer: anova": lambda: intercepts().anova(),
        "lmer: random_effects and predict": lambda: ((fit := intercepts()).random_effects(), fit.predict(frame)),
        "lmer: variances with intervals": lambda: intercepts().variances(0.95),
        "lmer: profile intervals": lambda: intercepts().confint(method="profile"),
        "lmer: means and pairs": lambda: fl.lmer("grouped ~ a + g + (1 | k)", frame).means("g").pairs(),
        "lmer: drop1": lambda: intercepts().drop1(),
        "lmer: select": lambda: intercepts().select(),
        "lmer: cross_validate": lambda: intercepts().cross_validate(groups="k"),
        "lmer: check": lambda: intercepts().check(),
        "glmer": lambda: logistic().tidy(),
        "glmer: check": lambda: logistic().check(),
        "gam": lambda: smooths().smooths(),
        "gam with a tensor": lambda: fl.gam("wavy ~ te(a, b)", frame).anova(),
        "gam, Poisson": lambda: fl.gam("count ~ s(a) + s(b)", frame, "poisson").smooths(),
        "gam with random effects": lambda: fl.gam("grouped ~ s(a) + b + (1 | k)", frame).variances(),
        "gam: predict": lambda: smooths().predict(frame, "confidence"),
        "gam: check": lambda: smooths().check(),
    }
    yield from (Workload(*case) for case in cases.items())


def trees(frame):
    y, plain = frame["y"].to_numpy(), frame.select(XS).to_numpy().astype(np.float32)

    def theirs():
        return DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7).fit(plain, y).score(plain, y)

    def unpruned():
        return fl.tree(FORMULA, frame, cp=0).r_squared

    def pruned():
        return (fit := fl.tree(FORMULA, frame)).tidy(), fit.importance(), fit.pruning()

    if len(frame) <= 10_000:  # beyond that, a tree of full depth is of no use
        # scikit-learn cuts in float32.
        yield Workload("tree, unpruned", unpruned, Peer("scikit-learn", theirs, as_given, 1e-3))
    yield Workload("tree, with importance and pruning", pruned)


def workloads(frame, _folder):
    for part in counts_and_shares, lines_and_curves, mixed_and_additive, trees:
        yield from part(frame)
