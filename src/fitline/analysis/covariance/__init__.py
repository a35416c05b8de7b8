"""Other standard errors, and whether a conclusion survives them."""
