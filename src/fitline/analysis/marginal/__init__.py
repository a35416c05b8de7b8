"""What a fit says at chosen values of its predictors."""
