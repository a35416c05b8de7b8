"""The report, the explorer and the game, driven in Chromium."""

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import fitline as fl
from fitline.cli import command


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


def game(page, tmp_path):
    assert CliRunner().invoke(command, ["guess", "--seed", "7", "-o", str(tmp_path / "game.html")]).exit_code == 0
    page.goto((tmp_path / "game.html").as_uri())


def shown_correlation(page):
    dots = page.eval_on_selector_all(".dot", "dots => dots.map(dot => [dot.cx.baseVal.value, -dot.cy.baseVal.value])")
    return np.corrcoef(np.array(dots).T)[0, 1]


def test_correlation_game(page, tmp_path):
    game(page, tmp_path)
    first, errors = shown_correlation(page), [0.02, 0.08, 0.02, 0.3, 0.3, 0.3, 0.3, 0.3]
    for error, lives, coins in zip(errors, [4, 4, 5, 4, 3, 2, 1, 0], [5, 6] + [14] * 6, strict=True):
        r = shown_correlation(page)
        page.fill("#guess", f"{r - np.sign(r) * error:.5f}")
        page.keyboard.press("Enter")
        assert (page.inner_text("#lives"), page.inner_text("#coins")) == (str(lives), str(coins))
        if lives:
            page.keyboard.press("Enter")
    expect(page.locator("#end")).to_contain_text(f"mean error was {np.mean(errors):.2f}")
    page.reload()
    assert shown_correlation(page) == first


def test_residual_game(page, tmp_path):
    game(page, tmp_path)
    page.tap("[data-mode=residuals]")
    verdicts = []
    while not page.inner_text("#end") or not verdicts:
        if verdicts:
            page.tap("#next")
        page.tap("[data-fault=curve]")
        verdicts.append(page.inner_text("#verdict"))
    assert all(text.startswith("Right") == ("It is a curve" in text) for text in verdicts)
    assert sum(text.startswith("No") for text in verdicts) == 3
    expect(page.locator("#end")).to_contain_text("Game over")
