"""Nonlinear least squares."""

from fitline.fit.kinds.nls.fit import CurveFit

__all__ = ["CurveFit"]
