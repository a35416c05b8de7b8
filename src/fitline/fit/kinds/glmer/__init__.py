"""Generalized linear mixed models."""

from fitline.fit.kinds.glmer.fit import GeneralizedMixedFit

__all__ = ["GeneralizedMixedFit"]
