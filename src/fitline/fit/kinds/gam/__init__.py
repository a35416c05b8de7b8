"""Generalized additive models, by restricted maximum likelihood."""

from fitline.fit.kinds.gam.fit import AdditiveFit, AdditiveMixedFit

__all__ = ["AdditiveFit", "AdditiveMixedFit"]
