"""The explorer, driven in Chromium by mouse, fingers and keys."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import fitline as fl

VIEWS = ["line", "points", "split", "samples"]
UPRIGHT, SIDEWAYS = {"width": 390, "height": 720}, {"width": 667, "height": 375}
SPARROWS = fl.lm("wing ~ age", fl.dataset("sparrows"))
X, Y = np.arange(1.0, 9), np.array([1.2, 1.9, 3.4, 3.8, 5.3, 5.7, 7.4, 7.6])
BOXES = "all => all.map(one => one.getBoundingClientRect().toJSON())"


@pytest.fixture
def explore(page, tmp_path):
    def show(fit=SPARROWS, view="line", size=None):
        if size:
            page.set_viewport_size(size)
        fit.explore(tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        choose(page, view)

    page.emulate_media(reduced_motion="reduce")
    return show


def click(page, selector, times=1):
    """Much faster than the mouse, for buttons whose place is not the point."""
    page.evaluate("([name, n]) => { while (n--) document.querySelector(name).click(); }", [selector, times])


def choose(page, view):
    click(page, f"[data-mode={view}]")


def boxes(page, selector):
    return page.eval_on_selector_all(selector, BOXES)


def centres(page, selector):
    return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes(page, selector)]


def texts(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(one => one.textContent)")


def value(page, name):
    return float(page.evaluate("name => document.getElementById(name).dataset.value", name))


def drag(page, start, down):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0], start[1] + down, steps=2)
    page.mouse.up()


def fingers(page):
    """Sends the browser real touches: the kind of event, then each finger's place."""
    session = page.context.new_cdp_session(page)

    def touch(kind, *places):
        points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    return touch


def swipe(page, start, down):
    touch = fingers(page)
    touch("Start", start)
    for share in 0.3, 0.6, 1:
        touch("Move", (start[0], start[1] + share * down))
    touch("End")


def are_on_the_plot(page, selector):
    axes = boxes(page, "#plot .axis")[0]
    places = centres(page, selector)
    return places and all(axes["left"] < x < axes["right"] and axes["top"] < y < axes["bottom"] for x, y in places)


def test_the_equation_follows_the_line_and_ends_on_least_squares(page, explore):
    explore()
    page.emulate_media(reduced_motion="no-preference")
    assert texts(page, "#equation") == ["wing = 3.415 + 0 × age"]
    flat = value(page, "own-rss")
    drag(page, centres(page, ".handle")[1], -80)
    assert texts(page, "#equation") != ["wing = 3.415 + 0 × age"]
    assert value(page, "least-rss") < value(page, "own-rss") < flat
    page.click("#play")
    expect(page.locator("#spoken")).to_contain_text("wing = 0.7131 + 0.2702 × age")
    assert value(page, "own-rss") == value(page, "least-rss")


def test_the_numbers_are_those_of_the_fit(page, explore):
    explore(view="points")
    assert [value(page, "intercept"), value(page, "slope")] == pytest.approx(SPARROWS.tidy()["estimate"].to_list())
    drag(page, centres(page, "#plot .dot")[-1], 150)
    assert value(page, "slope") < SPARROWS.coef["age"] - 0.02
    assert value(page, "leverage") == pytest.approx(SPARROWS.augment()[".hat"][-1])
    page.keyboard.press("Delete")
    assert value(page, "slope") == pytest.approx(fl.lm("wing ~ age", fl.dataset("sparrows")[:-1]).coef["age"], rel=1e-9)
    page.keyboard.press("a")
    assert value(page, "count") == 13
    click(page, "#reset")
    choose(page, "split")
    assert [value(page, "explained"), value(page, "rss")] == pytest.approx(SPARROWS.anova().tidy()["sumsq"].to_list())


@pytest.mark.parametrize("size", [UPRIGHT, SIDEWAYS], ids=["upright", "sideways"])
def test_a_phone_shows_the_plot_with_its_numbers_and_scrolls(page, explore, size):
    explore(view="points", size=size)
    click(page, "#add")
    for view in VIEWS:
        choose(page, view)
        assert max(box["bottom"] for box in boxes(page, "#plot, #panel")) <= size["height"]
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    choose(page, "line")
    flat = value(page, "own-rss")
    swipe(page, centres(page, ".handle")[1], -50)
    dragged = value(page, "own-rss")
    assert dragged < flat
    assert page.evaluate("scrollY") == 0
    axes = boxes(page, "#plot .axis")[0]
    swipe(page, (axes["right"] - 30, axes["bottom"] - 10), -100)
    expect(page.locator("h1")).not_to_be_in_viewport()
    assert value(page, "own-rss") == dragged


@pytest.mark.parametrize("size", [UPRIGHT, SIDEWAYS])
def test_long_names_fit_a_phone(page, explore, size):
    x, y = "mean_precipitation_of_the_wettest_quarter_of_the_year_mm", "Biomass above the ground, oven-dried (kg/ha)"
    explore(fl.lm(f"`{y}` ~ {x}", {x: X + 1e12, y: Y}), size=size)
    assert max(box["bottom"] for box in boxes(page, "#plot, #panel")) <= size["height"]
    for chart in "#plot", "#residuals":
        [frame], [across, up] = boxes(page, chart), boxes(page, f"{chart} .x-title, {chart} .y-title")
        assert frame["left"] <= across["left"] < across["right"] <= frame["right"]
        assert frame["top"] <= up["top"] < up["bottom"] <= frame["bottom"]
    assert texts(page, "#plot .x-title")[0].endswith("mm − 1e12")


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("formula", ["other ~ rare", "rare ~ other"])
def test_a_sample_varies_as_the_data_do_and_says_that_it_is_one(page, explore, formula, frame):
    rare, other = np.full(20_000, 0.1), np.sin(np.arange(20_000.0))
    rare[12_345], other[:50] = 1, np.nan
    explore(fl.lm(formula, frame({"rare": rare, "other": other})), view="split", size=UPRIGHT)
    assert texts(page, "#obstacle") == [""]
    rows = np.array(page.evaluate("data.rows")) - 1
    assert 12_345 in rows
    assert value(page, "r-squared") == pytest.approx(np.corrcoef(rare[rows], other[rows])[0, 1] ** 2)
    expect(page.locator("#sampled")).to_be_in_viewport()
    expect(page.locator("#spoken")).to_contain_text(f"Sample: {len(rows)} of 19,950 rows")


def test_an_exact_line_has_no_rounding_noise(page, explore):
    for x, intercept in (X / 7, 0.3), (X + 2000, 0), ((X / 7).astype(np.float32), 0.3):
        explore(fl.lm("y ~ x", {"x": x, "y": intercept + 0.1 * x}))
        click(page, "#play")
        assert texts(page, "#equation, #own-rss, #least-rss") == [f"y = {intercept} + 0.1 × x", "0", "0"]
    choose(page, "samples")
    assert "exactly on a line" in page.inner_text("#obstacle")
    assert page.is_disabled("#draw-many")
    explore(fl.lm("y ~ x", {"x": X, "y": np.full(8, 0.1)}), "split")
    assert texts(page, "[data-in=split] dd") == ["0", "0", "0", "–"]


def test_any_scale_gives_short_numbers_and_bands_that_cover(page, explore):
    plain = fl.lm("y ~ x", {"x": X, "y": Y}).coef["x"]
    for x, y, factor in (X, Y, 1), (X * 1e-9, Y * 1e12, 1e21), (X * 1e12, Y * 1e-9, 1e-21), (X + 1e12, Y - 1e12, 1):
        explore(fl.lm("y ~ x", {"x": x, "y": y}), "points", UPRIGHT)
        assert value(page, "slope") / factor == pytest.approx(plain, rel=1e-4)
        for view in VIEWS:
            choose(page, view)
        click(page, "#draw-many", 20)
        assert max(map(len, texts(page, "dd:not(#equation), .x-mark, .y-mark"))) <= 10
        for marks in texts(page, "#plot .x-mark"), texts(page, "#plot .y-mark"):
            assert len(set(marks)) == len(marks) >= 2
        assert [int(text[:-1]) for text in texts(page, "#held-mean, #held-new")] == pytest.approx([95, 95], abs=2)


def test_no_line_is_shown_where_none_can_be_fitted(page, explore):
    explore(fl.lm("y4 ~ x4", fl.dataset("anscombe")), "points")
    page.mouse.click(*max(centres(page, "#plot .dot")))
    assert texts(page, "#chosen") == ["Leverage of row 8"]
    page.keyboard.press("Delete")
    assert texts(page, "#slope, #intercept, #leverage") == ["–"] * 3
    for view in VIEWS:
        choose(page, view)
        assert page.inner_text("#obstacle") == "No line can be fitted: every point has the same x4."
        assert boxes(page, ".best") == []
    assert page.is_disabled("#play")
    assert page.is_disabled("#draw")
    explore(fl.lm("y ~ x", {"x": [0.1, 0.1, 0.1, 0.7], "y": Y[:4]}), "points")  # the mean of three 0.1 is not 0.1
    page.locator("#plot").press("p")
    page.keyboard.press("Delete")
    assert texts(page, "#slope") == ["–"]


def test_a_double_click_or_tap_on_the_line_adds_one_point(page, explore):
    explore(view="points")
    page.mouse.dblclick(*centres(page, ".best")[0])
    assert value(page, "count") == 14
    assert value(page, "slope") == pytest.approx(SPARROWS.coef["age"], rel=1e-3)
    x, y = centres(page, ".best")[0]
    session = page.context.new_cdp_session(page)
    for at, kind in enumerate(["touchStart", "touchEnd"] * 2):
        points = [{"x": x + 100, "y": y + 100}] if kind == "touchStart" else []
        # Stated times keep the taps together on a busy machine.
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": 2e9 + at / 20})
    assert value(page, "count") == 15


def test_a_second_finger_moves_nothing(page, explore):
    explore(view="points", size=UPRIGHT)
    before, touch = centres(page, "#plot .dot"), fingers(page)
    (x, y), other = before[-1], before[0]
    touch("Start", (x, y))
    touch("Start", (x, y), other)
    touch("Move", (x, y + 40), other)
    touch("Move", (x, y + 40), (other[0] + 30, other[1] - 60))
    touch("End")
    assert np.array(centres(page, "#plot .dot")) == pytest.approx(np.array([*before[:-1], (x, y + 40)]), abs=1)


def test_the_handles_and_the_new_observation_stay_on_the_plot(page, explore):
    explore()
    drag(page, centres(page, ".handle")[1], -120)
    drag(page, np.mean(centres(page, ".handle"), axis=0), -300)
    assert are_on_the_plot(page, ".handle")
    tilt = "plot.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowLeft'}))"
    page.eval_on_selector("#plot", f"plot => {{ for (let k = 0; k < 80; k++) {tilt}; }}")
    assert are_on_the_plot(page, ".handle")
    explore(fl.lm("y ~ x", {"x": [1, 1.1, 1.2, 9], "y": [1, 6, 8, 4]}), "points")
    page.locator("#plot").press("p")
    page.keyboard.press("Delete")
    choose(page, "line")
    click(page, "#play")
    assert are_on_the_plot(page, ".handle")
    click(page, "#reset")
    choose(page, "samples")
    for end in "0", "100":
        page.fill("#where", end)
        for _ in range(6):
            click(page, "#draw")
            assert are_on_the_plot(page, "#plot :is(.fresh, .dot)")


def test_every_view_marks_edited_data_and_restores_them(page, explore):
    explore(view="points")
    page.mouse.click(*centres(page, "#plot .dot")[3])
    assert page.is_hidden("#edited")
    for view in VIEWS:
        choose(page, "points")
        click(page, "#add")
        choose(page, view)
        assert page.is_visible("#reset")
        assert len(boxes(page, "#plot .edited")) == 1
        click(page, "#reset")
        assert page.is_hidden("#edited")
        assert len(boxes(page, "#plot .dot")) == 13


def test_axes_read_as_what_they_hold(page, explore):
    steps = range(8)
    data = pl.DataFrame({
        "y": Y,
        "day": [date(2023, 12, 9) + timedelta(days=30 * k) for k in steps],
        "year": [date(1960 + 5 * k, 6, 1) for k in steps],
        "instant": [datetime(2024, 3, 5, 9 + k, tzinfo=UTC) for k in steps],
        "clock": [time(6 + k, 30) for k in steps],
        "wait": [timedelta(minutes=10 * k) for k in steps],
    })  # fmt: skip
    for formula, labels in {
        "y ~ day": {"Mar 2024", "day (2023–2024)"},
        "I(year) ~ clock": {"1980", "12:00"},
        "wait ~ instant": {"wait (minutes)", "40", "instant (from 5 Mar 2024, UTC)", "12:00"},
        "log(y) ~ I(day - 19700)": {"log(y)", "1.5", "I(day - 19700)", "100"},
    }.items():
        explore(fl.lm(formula, data))
        assert labels <= set(texts(page, "#plot text"))
    assert "count days from 1970-01-01" in page.inner_text("#more")


def test_a_screen_reader_is_told_each_view_but_not_each_step_of_a_drag(page, explore):
    page.clock.install(time=0)
    explore()
    page.clock.pause_at(60)
    said = ["least possible: 0.5247", "Slope: 0.2702", "Total: 19.66", "Samples: 0"]
    for view, words in zip(VIEWS, said, strict=True):
        choose(page, view)
        page.clock.run_for(1000)
        assert words in texts(page, "[aria-live=polite]")[0]
    choose(page, "points")
    page.clock.run_for(1000)
    before, (x, y) = texts(page, "#spoken"), centres(page, "#plot .dot")[-1]
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y + 90)
    page.clock.run_for(1000)
    assert texts(page, "#spoken") == before
    page.mouse.up()
    page.clock.run_for(1000)
    for words in f"Slope: {value(page, 'slope'):.4g}", "Chosen: row 13, at age 17", "The data are edited.":
        assert words in texts(page, "#spoken")[0]


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ a:b", {}, r"write I\(a \* b\)"),
        ("y ~ a + b", {}, "2 terms"),
        ("y ~ 0 + a + b", {}, "2 terms"),
        ("y ~ 1", {}, "no predictor"),
        ("y ~ 0 + a", {}, "no intercept"),
        ("y ~ g", {}, "g is a factor"),
        ("y ~ a:g", {}, "g is a factor"),
        ("y ~ poly(a, 2)", {}, "makes 2 columns"),
        ("y ~ a + offset(b)", {}, "an offset"),
        ("y ~ a", {"weights": "b"}, "has weights"),
        ("y ~ I(0 * a)", {}, "a predictor that varies"),
    ],
)
def test_other_models_are_refused_with_the_reason(formula, options, words, tmp_path):
    fit = fl.lm(formula, {"y": Y, "a": X, "b": np.sqrt(X), "g": list("uv") * 4}, **options)
    with pytest.raises(fl.FitlineError, match=words):
        fit.explore(tmp_path / "page.html")


@pytest.mark.parametrize("formula", ["y ~ a + b - b", "y ~ I(a * b)", "y ~ poly(a, 1)", "scale(y) ~ scale(a)"])
def test_any_one_column_is_taken(formula, tmp_path):
    fl.lm(formula, {"y": Y, "a": X, "b": np.sqrt(X)}).explore(tmp_path / "page.html")
    assert "Fit the line" in (tmp_path / "page.html").read_text()
