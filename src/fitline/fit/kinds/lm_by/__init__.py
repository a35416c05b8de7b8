"""A least-squares fit for each group, all solved together."""
