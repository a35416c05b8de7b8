"""Counts with extra zeros, which `glm` fits when it is given `zeros`."""
