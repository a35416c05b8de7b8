"""Regression trees (Breiman, Friedman, Olshen and Stone 1984)."""

from fitline.fit.kinds.tree.fit import RegressionTree

__all__ = ["RegressionTree"]
