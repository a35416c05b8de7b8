"""Models side by side."""

from helpers import refused

import fitline as fl


def test_compare_refuses_other_rows_and_responses(air):
    with refused("different rows"):
        fl.compare(fl.lm("Ozone ~ Temp", air), fl.lm("Ozone ~ Solar.R", air))
    with refused("different responses"):
        fl.compare(fl.lm("Wind ~ Temp", air), fl.lm("Day ~ Temp", air))
