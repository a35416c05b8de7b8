from helpers import refused, words
from mixed_results import SLEEP

import fitline as fl


def test_a_column_that_is_only_random_has_no_means_or_slopes():
    with refused("Days is only in a random term"):
        fl.lmer("Reaction ~ odd + (Days | Subject)", SLEEP).slopes("Days")
    with refused("phase is only in a random term"):
        fl.lmer("Reaction ~ odd + (0 + phase | Subject)", SLEEP).means("phase")


def test_means_are_not_said_to_depend_on_a_column_that_is_only_random():
    assert "Days" not in words(fl.lmer("Reaction ~ odd + (Days | Subject)", SLEEP).means("odd"))
