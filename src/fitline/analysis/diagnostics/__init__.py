"""Residuals, influence and the classical tests of a fit."""
