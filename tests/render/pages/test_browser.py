"""The report, driven in Chromium."""

import numpy as np
from playwright.sync_api import expect

import fitline as fl


def centre(element):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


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
