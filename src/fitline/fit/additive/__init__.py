"""What a model with smooths has, whatever fitted it."""
