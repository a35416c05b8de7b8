"""The game, driven in Chromium."""

import numpy as np
from click.testing import CliRunner
from playwright.sync_api import expect

from fitline.cli import command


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
