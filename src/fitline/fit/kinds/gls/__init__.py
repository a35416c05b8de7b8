"""Generalized least squares: errors whose spread changes, or that follow each other in time."""

from fitline.fit.kinds.gls.fit import GlsFit, IndependentFit, SerialFit

__all__ = ["GlsFit", "IndependentFit", "SerialFit"]
