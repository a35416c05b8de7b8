"""Each study simulates one data set, and says whether an interval holds the truth."""

import numpy as np


def holds(table, truth, row=-1):
    """A missing limit counts as a miss."""
    names = ("conf_low", "conf_high") if "conf_low" in table.columns else ("lower", "upper")
    low, high = (table[name].to_numpy()[row] for name in names)
    return bool(np.all((low <= truth) & (truth <= high)))
