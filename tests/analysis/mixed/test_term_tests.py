import polars as pl
import pytest
from helpers import assert_columns, refused, words
from mixed_results import OATS, R, fitted

import fitline as fl

SPLIT_PLOT = "yield ~ Variety * nitro + (1 | Block/Variety)"


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize("case", R["fits"])
def test_tests_are_lmertests(case, type):
    found, expected = fitted(case).anova(type).tidy(), dict(case[f"type_{type}"])
    assert found["p_value"].to_list() == pytest.approx(expected.pop("p_value"), rel=1e-3, abs=1e-9)
    assert_columns(found, expected, 2e-4)


def test_type_3_is_the_default_and_says_where_a_factor_is_tested():
    fit = fl.lmer(SPLIT_PLOT, OATS)
    assert fl.anova(fit).tidy().equals(fit.anova(3).tidy())
    assert fit.anova().tidy().columns == ["term", "df", "df_residual", "statistic", "p_value"]
    assert "Variety is tested at a value of zero for nitro" in words(fit.anova())
    with refused("type", "2"):
        fit.anova(1)


def test_a_model_without_terms_has_an_empty_table():
    table = fl.lmer("yield ~ 1 + (1 | Block)", OATS).anova()
    assert table.tidy().is_empty() and "Response: yield" in words(table)


def test_an_aliased_term_has_no_test_and_leaves_the_others_alone():
    fit = fl.lmer("yield ~ Variety + nitro + twice + (1 | Block)", OATS.with_columns(twice=2 * pl.col("nitro")))
    without = fl.lmer("yield ~ Variety + nitro + (1 | Block)", OATS).anova(2).tidy()
    assert_columns(fit.anova(2).tidy(), {"df": [2, 0, 0], "statistic": [without["statistic"][0], None, None]}, 1e-6)
    with refused("type=2"):
        fit.anova()


def test_means_slopes_and_pairs_have_the_df_of_emmeans():
    fit = fl.lmer(SPLIT_PLOT, OATS)
    means, slopes = fit.means("Variety"), fit.slopes("nitro", "Variety")
    assert_columns(means.tidy(), R["means"], 2e-4)
    assert_columns(means.pairs().tidy(), R["mean_pairs"], 2e-4)
    assert_columns(slopes.tidy(), R["slopes"], 2e-4)
    assert_columns(slopes.pairs().tidy(), R["slope_pairs"], 2e-4)


def test_a_joint_test_is_lmertests():
    fit = fl.lmer(SPLIT_PLOT, OATS)
    assert_columns(fit.test([f"`{name}` = 0" for name in list(fit.coef)[1:3]]).tidy(), R["joint"], 2e-4)
