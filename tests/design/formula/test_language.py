import contextlib

import numpy as np
import pytest
from helpers import assert_same_fit, refused
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline as fl
from fitline.design.formula.parser import parse_expression

PIECES = [
    *"y x z g site w . 0 1 2 0.5 1e400 TRUE pi 'oak' `x` ` \" ~ + - * / : ^ ** %in% ( ) , = == < ! & | $ é".split(),
    *[f"{name}(" for name in ["I", "log", "sqrt", "poly", "factor", "scale", "mean", "center", "offset", "tolower"]],
    *["raw=", "ref=", "base=", ")", ")", " ", "\n"],
]
expressions = st.recursive(
    st.sampled_from(["x", "z", "g", "w", "2", "0", "1e-3", "'oak'", "TRUE", "."]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([*"+-*/:^<&", "==", "%in%"]), inner).map("".join)
        | st.tuples(
            st.sampled_from("( -( !( I( log( factor( scale( mean( offset( poly( tolower(".split()),
            inner,
        ).map(lambda pair: "".join(pair) + ")")
        | inner.map(lambda text: f"poly({text}, 2)")
    ),
    max_leaves=6,
)


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | expressions | st.text(max_size=20), st.booleans())
def test_any_text_gives_a_fit_or_a_refusal(plots, text, on_the_left):
    with contextlib.suppress(fl.FitlineError):
        fit = fl.lm(f"{text} ~ x" if on_the_left else f"y ~ {text}", plots)
        assert "Coefficients" in str(fit.summary())
        np.testing.assert_allclose(fit.predict(plots)["fit"], fit.fitted(), 1e-6, 1e-6)


@given(expressions)
def test_printing_and_parsing_again_changes_nothing(text):
    printed = parse_expression(text).text
    assert parse_expression(printed).text == printed


@given(st.lists(st.sampled_from([*PIECES, "goak", "(Intercept)", ";"]), max_size=8).map("".join))
def test_any_hypothesis_gives_a_test_or_a_refusal(plots, text):
    with contextlib.suppress(fl.FitlineError):
        assert 0 <= fl.lm("y ~ x + g", plots).test(text).tidy()["p_value"][0] <= 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", lambda x: -(x**2)),
        ("2^-x", lambda x: 2.0**-x),
        ("x**0.5^2", lambda x: x**0.25),
        ("10 - x - 1/x/2", lambda x: 10 - x - 1 / x / 2),
        ("(x > 4 & !(x >= 6)) * x", lambda x: ((x > 4) & (x < 6)) * x),
        ("sin(2*pi*x) + log(x, base=3)", lambda x: np.sin(2 * np.pi * x) + np.log(x) / np.log(3)),
        ("scale(x, scale=F)^2", lambda x: (x - x.mean()) ** 2),
    ],
)
def test_arithmetic(plots, text, expected):
    data = {"y": plots["y"], "x": plots["x"], "computed": expected(plots["x"].to_numpy())}
    assert_same_fit(fl.lm(f"y ~ I({text})", data), fl.lm("y ~ computed", data))


def test_awkward_names(plots):
    data = plots.rename({"y": "yield", "x": "größe.cm", "z": "depth (m)", "w": "a`b"})
    fit = fl.lm("yield ~ größe.cm + log(`depth (m)`) + `a\\`b`", data)
    assert list(fit.coef) == ["(Intercept)", "größe.cm", "log(`depth (m)`)", "`a\\`b`"]
    assert fit.test("log(depth (m)) = 0").tidy()["statistic"][0] == fit.tidy()["statistic"][2]


def test_levels_sort_as_in_a_dictionary_and_ref_comes_first():
    data = {"g": ["b", "Ä", "a_1", "C", "a1", "a"] * 2, "y": range(12)}
    assert list(fl.lm("y ~ 0 + g", data).coef) == ["ga", "gÄ", "ga_1", "ga1", "gb", "gC"]
    assert list(fl.lm("y ~ factor(g, ref='b')", data).coef)[1] == 'factor(g, ref = "b")a'


@pytest.mark.parametrize(
    ("formula", "parts"),
    [
        ("y ~ x +", ["y ~ x +\n         ^"]),
        ("y ~ x z", ["backticks"]),
        ("y = x", ["~"]),
        ("y ~ x + x^2", ["I(x^2)"]),
        ("y ~ x*x", ["I(x^2)"]),
        ("y ~ 1/x", ["I(1/x)"]),
        ("y ~ x > 2", ["I(x > 2)"]),
        ("y ~ sitee", ["'sitee'", "'site'"]),
        ("y ~ lg(x)", ["'lg'", "'log'"]),
        ("y ~ __import__('os')", ["no function"]),
        ("y ~ x + (1|site)", ["Random effects"]),
        ("y ~ y + x", ["response"]),
        ("g ~ x", ["response", "g"]),
        ("y ~ log(g)", ["log(g)", "text"]),
        ("y ~ poly(w, 3)", ["4 distinct", "has 3"]),
        ("y ~ poly(x, 99)", ["1 to 25"]),
        ("y ~ factor(g, ref='elm')", ["elm", "oak"]),
        ("y ~ I(x > 0)", ["one level"]),
        ("y ~ 0", ["nothing to estimate"]),
        pytest.param("y ~ " + "(" * 500 + "x" + ")" * 500, ["nested"], id="nesting"),
        pytest.param("y ~ " + "*".join(f"a{k}" for k in range(40)), ["5,000"], id="terms"),
        pytest.param("y ~ " + "x + " * 30_000 + "x", ["100,000"], id="length"),
        ("y ~ factor(x):factor(z)", ["5,000 columns"]),
    ],
)
def test_refusals(plots, formula, parts):
    with refused(*parts):
        fl.lm(formula, plots)
