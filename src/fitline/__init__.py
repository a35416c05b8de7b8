"""Regression with R's workflow and R's numbers.

import fitline as fl

fl.lm("Ozone ~ Temp", fl.dataset("airquality")).summary()
"""

from fitline.analysis.check.finding import Remedy
from fitline.api.answers import Check, Finding, Marginals, Plottable
from fitline.api.classes import (
    CurveFit,
    DemingFit,
    Fit,
    GamFit,
    GammFit,
    GlmFit,
    MajorAxisFit,
    MixedFit,
    RobustFit,
    SerialFit,
    ShrunkFit,
    ZeroInflatedFit,
)
from fitline.api.correlation import cor, cor_test, plot_pairs
from fitline.api.files import describe, read, scan
from fitline.api.fitting import deming, gam, glm, glmer, gls, lm, lmer, load, nls, pcr, ridge, rlm, sma, tree
from fitline.api.groups import Fits, lm_by
from fitline.api.model import Model
from fitline.api.results import LabelledMatrix, Result
from fitline.api.selection import Selection
from fitline.api.several import anova, compare, table
from fitline.api.trees import TreeFit
from fitline.api.validation import Validation
from fitline.data.examples import dataset
from fitline.errors import DataError, FitlineError, FitlineWarning, FormulaError, ModelError, OptionError

__version__ = "0.2.0"

__all__ = [
    "Check",
    "CurveFit",
    "DataError",
    "DemingFit",
    "Finding",
    "Fit",
    "FitlineError",
    "FitlineWarning",
    "Fits",
    "FormulaError",
    "GamFit",
    "GammFit",
    "GlmFit",
    "LabelledMatrix",
    "MajorAxisFit",
    "Marginals",
    "MixedFit",
    "Model",
    "ModelError",
    "OptionError",
    "Plottable",
    "Remedy",
    "Result",
    "RobustFit",
    "Selection",
    "SerialFit",
    "ShrunkFit",
    "TreeFit",
    "Validation",
    "ZeroInflatedFit",
    "anova",
    "compare",
    "cor",
    "cor_test",
    "dataset",
    "deming",
    "describe",
    "gam",
    "glm",
    "glmer",
    "gls",
    "lm",
    "lm_by",
    "lmer",
    "load",
    "nls",
    "pcr",
    "plot_pairs",
    "read",
    "ridge",
    "rlm",
    "scan",
    "sma",
    "table",
    "tree",
]
