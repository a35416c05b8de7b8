"""Generalized linear models."""

from fitline.fit.kinds.glm.fit import GeneralizedFit

__all__ = ["GeneralizedFit"]
