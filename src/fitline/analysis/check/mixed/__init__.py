"""The checks of a model with random effects."""
