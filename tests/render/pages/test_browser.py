"""The report and the explorer, driven in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

import fitline as fl


def centre(element):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, element, down):
    x, y = centre(element)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y + down, steps=3)
    page.mouse.up()


def value(page, name):
    return float(page.locator(f"#{name}").get_attribute("data-value"))


def test_pointing_at_a_dot_shows_its_row(page, air, tmp_path):
    fl.lm("Ozone ~ Temp", air).report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    dots = page.locator("#plot figure g[clip-path] > use")
    highest = dots.nth(int(np.argmin(dots.evaluate_all("dots => dots.map(dot => dot.y.baseVal.value)"))))
    page.mouse.move(*centre(highest))
    expect(page.locator("#tip")).to_contain_text("Row 117")
    page.set_viewport_size({"width": 360, "height": 700})
    page.touchscreen.tap(*centre(highest))
    expect(page.locator("#tip")).to_contain_text("Row 117")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_explorer(page, tmp_path):
    sparrows = fl.dataset("sparrows")
    fit = fl.lm("wing ~ age", sparrows)
    fit.explore(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    flat = value(page, "own-rss")
    drag(page, page.locator(".handle").last, -80)
    assert value(page, "own-slope") > 0
    assert value(page, "least-rss") < value(page, "own-rss") < flat
    page.click("#play")
    page.wait_for_timeout(1500)
    assert value(page, "own-slope") == pytest.approx(fit.coef["age"], rel=1e-9)

    page.click("[data-mode=points]")
    assert value(page, "slope") == pytest.approx(fit.coef["age"], rel=1e-9)
    drag(page, page.locator("#plot .dot").last, 150)
    assert value(page, "slope") < fit.coef["age"] - 0.02
    assert value(page, "leverage") == pytest.approx(fit.augment()[".hat"][-1])
    page.locator("#plot").press("Delete")
    assert value(page, "slope") == pytest.approx(fl.lm("wing ~ age", sparrows[:-1]).coef["age"], rel=1e-9)
    page.locator("#plot").press("a")
    assert value(page, "count") == 13
    page.click("#reset")

    page.click("[data-mode=split]")
    assert [value(page, "explained"), value(page, "rss")] == pytest.approx(fit.anova().tidy()["sumsq"].to_list())
    page.click("[data-mode=samples]")
    for _ in range(10):
        page.click("#draw-many")
    assert [int(page.inner_text(name)[:-1]) for name in ("#held-mean", "#held-new")] == pytest.approx([95, 95], abs=2)
